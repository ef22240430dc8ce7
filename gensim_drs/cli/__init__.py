"""The gensim-drs command."""

from .cli import app

__all__ = ["app"]
