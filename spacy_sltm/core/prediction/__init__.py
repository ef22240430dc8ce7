"""The prediction stage."""
