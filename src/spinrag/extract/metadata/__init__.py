"""Reads what an HTML page says about itself: its title, author, dates and structured data."""
