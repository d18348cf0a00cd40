"""`spinrag robots`: testing, linting and writing a robots.txt. `policy/robots.py` matches it."""
