"""A reader for each format, each of which gives a table."""
