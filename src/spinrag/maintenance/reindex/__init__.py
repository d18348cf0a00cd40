"""`reindex`: parsing the stored pages again, without fetching them."""
