"""--forms: crawling the deep web, the pages behind search forms. See Madhavan et al. (2008)."""
