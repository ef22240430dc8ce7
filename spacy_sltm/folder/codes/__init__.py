"""Fits that begin from names, and counts of their labels."""
