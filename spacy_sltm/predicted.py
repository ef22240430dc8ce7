"""Pickles of format 1 name this module."""

from .folder.predicted import Predicted  # noqa: F401
