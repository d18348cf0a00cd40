"""--backlinks: also fetching the pages that link to the seeds."""
