"""Lines that many otherwise different texts share, which are learned from the texts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import compress
from typing import Any, Self

from guided_topics import kernels
from guided_topics.core.messages import counted, warn
from guided_topics.text.repeats import fingerprint

from . import mail, markup
from .mail import has_words, is_name
from .rules import SIGNATURES, Rules

SAMPLE_TEXTS, SAMPLE_CHARACTERS = 10_000, 2_000_000
_LEAST_MESSAGES, _LEAST_AGREEMENT = 5, 0.8
_LONG_LINE, _LONGEST_EDGE, _LONGEST_SENDER = 12, 200, 20  # in words
_OUTER_WORDS = 8
_COMMON_EDGE = 7  # words suffice where they end a tenth of the texts
_ROOM_FOR_ADDRESSES = 80  # characters that were blanked inside a line
_LEAST_EDGES, _CHANCE_SHARE = 8, 0.005
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_HEADING = re.compile(r"^#|:\**$")
_SCORE = re.compile(r"^.{0,20}[\d*½] ?(?:out of|stars?\b|/ ?(?:5|10|100)\b(?!/)).{0,12}$")
_RULES = Rules([*markup.RULES, *mail.RULES])


@dataclass(frozen=True)
class Boilerplate:
    """Holds fingerprints and no text, since signatures name people and pipelines get shared."""

    lines: dict[str, int] = field(default_factory=dict, hash=False)
    """Each with its length, by which far longer lines are passed over quickly."""
    edges: frozenset[tuple[int, str]] = frozenset()
    """For texts without line breaks: a number of first words, or minus one of last words."""

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        """Learn from a sample, in which anything that could become a topic is frequent enough."""
        ruled = {text: _ruled(text) for text in sample_of(texts)}
        plain = [ruled[text][0].ljust(len(text)) for text in sample_of(texts)]
        lines = cls(dict(sorted(_shared_lines(plain))))
        rest = list(dict.fromkeys(lines._without_shared(text, set()) for text in plain))
        learned = cls(lines.lines, frozenset([*_shared_edges(rest, 1), *_shared_edges(rest, -1)]))
        vars(learned)["_sample"] = ruled  # a fit asks for the messages of these texts next
        return learned

    def masked(self, text: str) -> str:
        """Overwrite all but the message with spaces."""
        return self._without_shared(*_ruled(text)).ljust(len(text))

    def candidates(self, texts: Sequence[str]) -> Sequence[int]:
        """Rule out at little cost most of the texts that `masked` would leave as they are."""
        if self.lines or self.edges:
            return range(len(texts))
        return list(compress(range(len(texts)), map(_RULES.signs_in, map(str, texts))))

    @property
    def has_hint(self) -> Callable[[str], object]:
        """If this is false of every piece of ``text.split(" ")``, `masked` leaves the text."""
        return bool if self.lines or self.edges else _RULES.hints_in

    def messages(self, texts: Iterable[str], report: bool = False) -> list[str]:
        """Return the texts without their boilerplate. With `report`, say what was set aside."""
        messages, kinds = list(texts), Counter[str]()
        # A fit, its names and its report each ask for the same texts, and a batch is asked for
        # twice in a row. So the largest call is kept, and the latest.
        known: Any = ({}, {}) if report else vars(self).get("_known", ({}, {}))
        largest, latest = known
        own: dict[str, str] = {}
        sample = vars(self).pop("_sample", {})
        for row in self.candidates(messages):
            if (message := largest.get(text := messages[row], latest.get(text))) is None:
                rest, found = sample.get(text) or _ruled(text)
                rest = self._without_shared(rest, found)
                message = text if rest == text else kernels.active.closed_up(rest)
                for kind in found:
                    kinds[kind] += 1
            messages[row] = own[text] = message
        vars(self)["_known"] = max(own, largest, key=len), own
        if report and kinds:
            parts = (f"{kind} in {counted(count, 'text')}" for kind, count in sorted(kinds.items()))
            warn(
                f"Set aside {', '.join(parts)}. The stored texts stay whole. To fit on all of "
                "them, pass --keep-boilerplate."
            )
        return messages

    def restricted(self, texts: Iterable[str]) -> Self:
        """Forget the lines that none of these texts has."""
        lines, edges = set[str](), set[tuple[int, str]]()
        for text in map(Boilerplate().masked, texts) if self.lines or self.edges else ():
            lines.update(filter(self.lines.__contains__, map(_key, text.split("\n"))))
            rest = self._without_lines(text)
            edges.update(edge for edge in self.edges if _key(_edge(rest, edge[0])) == edge[1])
            if len(lines) == len(self.lines) and edges == self.edges:
                break
        return type(self)({key: self.lines[key] for key in sorted(lines)}, frozenset(edges))

    def to_json(self) -> dict[str, Any]:
        return {"lines": self.lines, "edges": sorted(map(list, self.edges))}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        edges = frozenset((int(size), key) for size, key in saved["edges"])
        return cls(dict(saved["lines"]), edges)

    @cached_property
    def _longest_line(self) -> int:
        return max(self.lines.values(), default=0) + _ROOM_FOR_ADDRESSES

    @cached_property
    def _edge_sizes(self) -> list[int]:
        return sorted({size for size, _ in self.edges}, key=lambda size: (-abs(size), size))

    def _without_shared(self, text: str, found: set[str]) -> str:
        rest = self._without_lines(text) if self.lines else text
        for size in self._edge_sizes:
            if (size, _key(edge := _edge(rest, size))) in self.edges:
                start = rest.index(edge) if size > 0 else _names_before(rest, rest.rindex(edge))
                stop = start + len(edge) if size > 0 else len(rest)
                rest = rest[:start] + " " * (stop - start) + rest[stop:]
        if rest != text:
            found.add(SIGNATURES)
        return rest

    def _without_lines(self, text: str) -> str:
        lines, longest = text.split("\n"), self._longest_line
        stripped, known = map(str.strip, lines), self.lines
        shared = [0 < len(own) <= longest and _key(own) in known for own in stripped]
        if not any(shared):
            return text
        filled = [at for at, line in enumerate(lines) if shared[at] or has_words(line)]
        if len(filled) == 1 and len(text.split()) < _LONG_LINE:
            return text  # a short answer is never lost, whatever else ends with its words
        # Names and titles differ from sender to sender, but stand among the shared last lines.
        last = len(filled)
        while last > 1 and (shared[at := filled[last - 1]] or is_name(lines[at])):
            last -= 1
        if any(shared[at] for at in filled[last:]) and not all(shared[at] for at in filled[:last]):
            for at in filled[last:]:
                shared[at] |= len(lines[at].split()) > 1 and not lines[at].isupper()
        return "\n".join(
            " " * len(line) if is_shared else line
            for line, is_shared in zip(lines, shared, strict=True)
        )


def sample_of(texts: Sequence[str]) -> Sequence[str]:
    """Take texts from all over a list, but always enough to find what a few percent share."""
    share = min(SAMPLE_TEXTS / (len(texts) or 1), SAMPLE_CHARACTERS / (sum(map(len, texts)) or 1))
    size = max(int(share * len(texts)), SAMPLE_TEXTS // 10)
    if size >= len(texts):
        return texts
    # Steps of the golden ratio spread evenly, and fall in with no period of the file.
    rows = {int(step * 0.6180339887 % 1 * len(texts)) for step in range(size)}
    return [texts[row] for row in sorted(rows)]


def _ruled(text: str) -> tuple[str, set[str]]:
    """Blank what shows by its form alone, and also return the kinds of what that was."""
    found = set[str]()
    return _RULES.masked(str(text), found), found  # the kernel takes no subclass, such as NumPy's


def _key(line: str) -> str:
    """Equal for lines that differ only in case, numbers and punctuation. Empty without letters."""
    # The two ends tell a long line well enough.
    letters = kernels.active.outer_letters(str(line), _OUTER_WORDS)
    return letters and fingerprint(letters)


def _shared_lines(texts: list[str]) -> Iterator[tuple[str, int]]:
    """Find the lines that nearly always surround a message, and surround many different ones.

    A text's message is its rarest line. A real answer that repeats is told apart by also standing
    alone or first.
    """
    lines: dict[str, str] = {}
    layouts: set[tuple[str, ...]] = set()
    for text in texts:
        if "\n" in text:
            keyed = {key: line.strip() for line in text.split("\n") if (key := _key(line))}
            lines |= keyed
            layouts.add(tuple(keyed))
    uses = Counter(key for layout in layouts for key in layout)
    if max(uses.values(), default=0) < _LEAST_MESSAGES:
        return
    names = {key for key, line in lines.items() if is_name(line)}
    messages: dict[str, list[str]] = defaultdict(list)
    for layout in filter(None, layouts):
        message = min(layout, key=lambda key: (key in names, uses[key]))
        shared = {key for key in layout if uses[key] >= max(_LEAST_MESSAGES, 2 * uses[message])}
        body = [
            at for at, k in enumerate(layout) if k == message or not (k in shared or k in names)
        ]
        for at, key in enumerate(layout):
            line = lines[key]
            is_banner = len(line.split()) >= _LONG_LINE or 2 * uses[key] > len(texts)
            is_heading = 10 * uses[key] >= len(texts) and _HEADING.search(line)
            if key in shared and (at > body[-1] or (at < body[0] and is_banner) or is_heading):
                messages[key].append(message)
    alone = Counter(_key(text) for text in texts if messages and "\n" not in text.strip())
    for key, own in messages.items():
        is_usual = len(own) >= _LEAST_AGREEMENT * (uses[key] + alone[key])
        # A short sentence such as "Highly recommended." ends a few texts by chance.
        could_be_chance = key not in names and len(lines[key].split()) < _LONG_LINE
        if (could_be_chance and len(own) < _CHANCE_SHARE * len(texts)) or _SCORE.search(lines[key]):
            continue
        if is_usual and len(set(own)) >= _LEAST_MESSAGES:
            yield key, len(lines[key])


def _edge(text: str, size: int) -> str:
    """Return a text's first `size` words, or its last -`size`, if others remain."""
    parts = text.split(None, size) if size > 0 else text.rsplit(None, -size)
    if len(parts) <= abs(size):
        return ""
    return (text[: -len(parts[-1])] if size > 0 else text[len(parts[0]) :]).strip()


def _shared_edges(texts: list[str], step: int) -> Iterator[tuple[int, str]]:
    """Find the openings (`step` 1) or endings (-1) that are too long to be shared by chance."""
    least = max(_LEAST_EDGES, _CHANCE_SHARE * len(texts))
    # A number may be glued to either end, so the texts are first sorted by two words near it.
    near = [
        " ".join(t.split(None, 3)[1:3] if step > 0 else t.rsplit(None, 3)[-3:-1]) for t in texts
    ]
    uses = Counter(near)
    likely = [text for text, own in zip(texts, near, strict=True) if own and uses[own] >= least]
    lists = [text.split()[::step] for text in likely]
    whole_edge = partial(_whole_edge, step, len(texts))
    for size, group in _common_starts(lists, 0, least, whole_edge):
        edge = " ".join(group[0][:size][::step])
        # As with lines, the words beside it must be far rarer than what the texts share.
        beside = list(dict.fromkeys(" ".join(own[size : size + 6][::step]) for own in group))
        whole = " ".join(" ".join(texts).split())
        rare = sum(3 * whole.count(words) <= len(group) for words in beside[: 4 * _LEAST_EDGES])
        if rare >= _LEAST_EDGES:
            yield step * size, _key(edge)


def _common_starts(
    lists: list[list[str]], size: int, least: float, whole_edge: Callable[..., int]
) -> Iterator[tuple[int, list[list[str]]]]:
    """Group lists of words that start alike, until they part after a long enough start."""
    branches = defaultdict(list)
    for words in lists:
        if size < _LONGEST_EDGE and size + 2 < len(words):
            branches[_letters(words[size])].append(words)
    groups = [group for group in branches.values() if len(group) >= least]
    goes_on = any(len(group) >= _LEAST_AGREEMENT * len(lists) for group in groups)
    if size and not goes_on and (whole := whole_edge(lists, size)):
        yield whole, lists
        return
    for group in groups:
        yield from _common_starts(group, size + 1, least, whole_edge)


def _whole_edge(step: int, total: int, lists: list[list[str]], size: int) -> int:
    """Cut shared words back to whole sentences. Return 0 unless those are long, or are names."""
    words = lists[0]
    while size and (
        words[size - 1][-1] not in ".!?:]" if step > 0 else words[size - 1][0].islower()
    ):
        size -= 1
    follows_stop = 2 * sum(own[size][-1] in ".!?-" for own in lists) > len(lists)
    is_signature = (
        step < 0 and is_name(" ".join(words[:size])) and size >= (3 if follows_stop else 6)
    )
    is_long = size >= (_COMMON_EDGE if step < 0 and 10 * len(lists) >= total else _LONG_LINE)
    return size if is_long or is_signature else 0


def _names_before(text: str, start: int) -> int:
    """Move the start of a shared ending back over the sender's name and title."""
    words, count = text[:start].rsplit(None, _LONGEST_SENDER)[1:], 0
    for word in reversed(words):
        is_linking = word in ("of", "and", "for")
        if word[-1] in ".!?" or word.isupper() or (word[0].islower() and not is_linking):
            break
        count += 1
    return len(text[:start].rsplit(None, count)[0]) if count > 1 else start


@lru_cache(2**12)
def _letters(word: str) -> str:
    return _NOT_LETTERS.sub("", word.casefold())
