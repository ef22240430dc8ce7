"""The spaCy adapter: the "sltm" pipe, its config, attributes and scores."""

from .pipe import SltmComponent, make_sltm

__all__ = ["SltmComponent", "make_sltm"]
