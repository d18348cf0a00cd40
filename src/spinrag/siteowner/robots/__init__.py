"""`spinrag robots`: testing, linting and writing a robots.txt."""
