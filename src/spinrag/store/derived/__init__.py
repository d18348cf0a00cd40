"""Tables that are computed from the stored pages: the link graph and boilerplate."""
