"""The report: one page of HTML and SVG, with no scripts and nothing to fetch."""
