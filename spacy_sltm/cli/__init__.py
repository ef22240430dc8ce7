"""The spacy-sltm command."""

from .cli import app

__all__ = ["app"]
