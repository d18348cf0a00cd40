"""Computes signals from other pages: anchor text, PageRank and near-duplicates."""
