"""Pickles of format 1 name this module."""

from .summary import Evaluation  # noqa: F401
