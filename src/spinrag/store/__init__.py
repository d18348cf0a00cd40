"""The collection's database and archive. The index and all reports can be rebuilt from them."""
