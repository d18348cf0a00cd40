"""Serves the search page, the dashboard and the JSON API. It changes nothing."""
