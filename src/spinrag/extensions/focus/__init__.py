"""Focused crawling: the link that promises most goes first, and a barren branch is given up."""
