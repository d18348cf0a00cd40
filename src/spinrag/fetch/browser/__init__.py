"""What does a page hold once its scripts have run? The browser fetches nothing by itself."""
