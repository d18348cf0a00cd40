"""Commands that look after a collection without crawling."""
