"""Reading seed lists and option files, as people save them."""
