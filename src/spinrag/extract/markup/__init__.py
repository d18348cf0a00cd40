"""Rewrites the markup of generators and themes as plain HTML that says what a reader sees."""
