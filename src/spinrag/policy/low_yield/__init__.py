"""Rules that learn which URL patterns of a site are not worth a request.

A pattern has a low yield if its samples were only noindex pages, logins, copies, API answers or
feeds. No list of applications is involved. See `docs/internals/traps.md`.
"""
