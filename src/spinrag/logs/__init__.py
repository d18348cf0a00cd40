"""Reading the access logs of web servers."""
