"""What else is worth fetching, and what first? Strategies do no I/O."""
