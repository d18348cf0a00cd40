"""The other crawlers that spinrag is measured beside, and how each is started."""
