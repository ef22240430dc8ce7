"""The spacy-sltm command."""

from .commands import app

__all__ = ["app"]
