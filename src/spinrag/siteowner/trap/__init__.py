"""A spider trap to install in a site. It runs in the site's process, so it imports little."""
