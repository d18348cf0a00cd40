"""Ranking signals that come from other pages: anchor text, PageRank and near-duplicates."""
