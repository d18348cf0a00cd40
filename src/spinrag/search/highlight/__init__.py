"""Shows why a page matched, with highlighted terms, a snippet and its best section."""
