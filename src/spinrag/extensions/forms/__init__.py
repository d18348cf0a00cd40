"""The deep web: pages that only a search form leads to. After Madhavan et al. (2008)."""
