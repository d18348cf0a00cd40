"""Reading the WARC files that anybody wrote, for `import`."""
