"""The queue in the database, and the leases that give each host to one worker."""
