"""The audit: which parts of a site are protected, which only ask robots to stay out, and more.

`run` crawls the site in an `AuditMode`, which records the responses. `checks` then makes the
requests that a crawl leaves out. The other modules turn the resulting `AuditedSite` into findings.
"""
