"""Telling the endless from the merely large, by what a pattern of URLs yields.

No list of names is involved. `docs/traps.md` describes the method as a whole.
"""
