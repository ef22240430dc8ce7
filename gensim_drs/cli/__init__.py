"""The gensim-drs command."""

from .commands import app

__all__ = ["app"]
