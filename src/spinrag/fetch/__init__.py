"""Making one request and returning its response, over HTTP, FTP or Gopher."""
