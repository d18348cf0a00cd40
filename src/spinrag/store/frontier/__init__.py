"""Holds the stored queue, and the leases that give each host to one worker."""
