"""The spaCy adapter: the "sltm" pipe, its config, attributes and scores."""

from . import terms  # noqa: F401  (registers the factory that saved pipelines may name)
from .pipe import SltmComponent, make_sltm

__all__ = ["SltmComponent", "make_sltm"]
