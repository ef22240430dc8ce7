"""What surrounds a message: markup, addresses, quoted replies, signatures and disclaimers.

Every rule overwrites what it finds with spaces, so that the rest of a text stays where it was and
spaCy's tokens can be matched with it.
"""

from .shared import SAMPLE_CHARACTERS, SAMPLE_TEXTS, Boilerplate, sample_of

__all__ = ["SAMPLE_CHARACTERS", "SAMPLE_TEXTS", "Boilerplate", "sample_of"]
