"""The Gopher client."""
