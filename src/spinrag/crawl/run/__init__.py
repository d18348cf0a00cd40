"""One run of `crawl` or `recrawl`: checking its options, preparing the store, starting workers."""
