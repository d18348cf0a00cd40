"""Running the scripts of a page in a browser. The browser fetches nothing by itself."""
