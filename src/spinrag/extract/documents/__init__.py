"""Readers that may be slow, greedy or fatal. A crawl imports them only in a process apart."""
