"""Writing the collection in formats for other programs. `formats.py` lists them."""
