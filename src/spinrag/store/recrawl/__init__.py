"""What a recrawl reads and writes: due URLs, comparisons and changes."""
