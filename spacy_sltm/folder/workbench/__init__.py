"""The pages of `spacy-sltm serve`: a thin layer over the folder's methods."""

from . import labelling  # noqa: F401  It adds its routes.
from .scores import pages

__all__ = ["pages"]
