"""A worker's side of the queue: filtering links, committing results and taking new jobs."""
