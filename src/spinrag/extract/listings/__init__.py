"""Reading FTP directory listings and Gopher menus."""
