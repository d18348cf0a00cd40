"""--render: running the scripts of a page in a browser before it is read."""
