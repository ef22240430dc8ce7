"""Pickles of format 1 name this module."""

from .core.corpus import PackedCorpus  # noqa: F401
