"""The search page, the dashboard and the JSON API: a read-only front over `Collection`."""
