"""The results of `status`, `why`, `show`, `changes`, `census` and `words`, as records."""
