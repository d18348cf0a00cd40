"""Rules that tell a crawler trap from a large site, by what each pattern of URLs yields.

A page is productive if it has words that its site has not used before. A pattern with too many
unproductive pages is blocked. No list of known traps is involved. See `docs/internals/traps.md`.
"""
