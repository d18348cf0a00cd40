"""Build the records that `status`, `why`, `show`, `changes`, `census` and `words` return."""
