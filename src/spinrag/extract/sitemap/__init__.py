"""Reading sitemaps and feeds."""
