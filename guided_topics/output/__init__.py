"""Pickles of format 1 name this package."""
