"""Removes old visits, versions and captures to free space."""
