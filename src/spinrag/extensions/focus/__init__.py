"""Focused crawling: the link with the best score goes first, and off-topic branches are dropped."""
