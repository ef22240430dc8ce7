"""Rules that each blank one kind of matter, and run only on the texts that show its signs."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from guided_topics import kernels

MARKUP, ADDRESSES, PLACEHOLDERS = "markup", "addresses", "placeholders"
QUOTES, SIGNATURES = "quoted replies", "signatures or disclaimers"


class Rule(NamedTuple):
    kind: str | None
    """What the note to the user calls it. None is not worth a word."""
    signs: tuple[str, ...]
    """A text without any of these is not searched, since patterns are slow."""
    mask: Callable[[str], str]


class Rules:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self.signs_in = kernels.active.SignFinder([rule.signs for rule in rules]).of
        hints = {max(sign.split(" "), key=len) for rule in rules for sign in rule.signs}
        self.hints_in = kernels.active.SignFinder([sorted(hints)]).of

    def masked(self, text: str, found: set[str]) -> str:
        """Apply the rules in order, and add the kinds of those that blank anything to `found`.

        Blanks at the end are left off.
        """
        signs = self.signs_in(text)
        while signs:
            kind, _, mask = self._rules[(lowest := signs & -signs).bit_length() - 1]
            if (masked := mask(text)) != text:
                text = masked.rstrip(" ")  # later rules then have less to read
                signs = self.signs_in(text)
                if kind:
                    found.add(kind)
            signs &= -2 * lowest  # those of the later rules
        return text


def blank(match: Any) -> str:
    return " " * len(match[0])


def line_break(match: Any) -> str:
    return "\n".ljust(len(match[0]))


def blanking(pattern: str, flags: int = 0) -> Callable[[str], str]:
    """Make the mask that blanks each match of a pattern."""
    return partial(re.compile(pattern, flags).sub, blank)


def blanking_lines(pattern: str) -> Callable[[str], str]:
    """Likewise, for a pattern that starts a line. A line break is far quicker to find than ^."""
    blanked = partial(re.compile(f"\n(?:{pattern})", re.M).sub, line_break)
    return lambda text: blanked(f"\n{text}")[1:]


def local_rule(kind: str, signs: tuple[str, ...], pattern: Any, edge: str = " ") -> Rule:
    """Make the rule for a slow pattern, each match of which has a sign in it and no `edge`.

    The pattern then sees only the stretches between edges that have a sign.
    """
    places_in = kernels.active.SignFinder([signs]).places

    def mask(text: str) -> str:
        pieces, done = [], 0
        for place in places_in(text):
            if place >= done:
                start = max(text.rfind(edge, done, place), done)
                stop = text.find(edge, place) % (len(text) + 1)
                pieces += [text[done:start], pattern.sub(blank, text[start:stop])]
                done = stop
        return "".join([*pieces, text[done:]])

    return Rule(kind, signs, mask)
