"""Rules for a recrawl: when to visit a page again, and what counts as a change."""
