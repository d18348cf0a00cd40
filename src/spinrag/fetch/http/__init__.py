"""The parts of HTTP that libcurl leaves to us: cookies, headers and malformed responses."""
