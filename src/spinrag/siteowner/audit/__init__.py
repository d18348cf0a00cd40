"""The audit: which parts of a site have a lock, which only a sign, and what else is amiss.

`run` has the engine crawl while an `observer` takes down the `answers`, makes the `checks` that a
crawl leaves out, and hands the resulting `site` to the modules that judge it.
"""
