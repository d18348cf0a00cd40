"""Reads FTP directory listings and Gopher menus."""
