"""A spider trap to install in a site. It runs in the site's process, so it imports little."""

DEFAULT_PATH = "/spider-trap/"
NOTE = "# spider trap: "
"""Starts the line of robots.txt from which `logs` learns the trap's path."""
