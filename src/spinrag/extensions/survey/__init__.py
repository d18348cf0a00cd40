"""--survey: visiting as many servers as possible, with few requests to each."""
