"""Tools for the owner of a site: an audit, robots.txt checks, log analysis and a spider trap."""
