"""Showing why a page matched: highlighted terms, snippets and the best section."""
