"""Reads the access logs of web servers."""
