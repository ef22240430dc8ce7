"""A person's seeds: words to look for and, for an encoder, descriptions to match by meaning."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

from gensim_drs.core.seeds import RARE_SHARE
from guided_topics.core.messages import counted, listed, quoted, warn
from guided_topics.files.table import key
from guided_topics.folder.base import Common
from guided_topics.kernels.arrays import Floats
from guided_topics.text.preparation import TextOptions
from guided_topics.text.vectors import encode_texts
from guided_topics.text.words import is_wildcard

_LONGEST_PHRASE, _LEAST_COHESION = 4, 1 / 3
# A word is broad if it has this many uses a text, and this many times those of its entry's rarest.
_BROAD_SHARE, _BROAD_RATIO = 0.02, 4


class Seeds(NamedTuple):
    """Each is by the topics' names."""

    words: dict[str, list[str]]
    descriptions: dict[str, list[str]]

    @classmethod
    def of(
        cls,
        entries: dict[str, list[str]],
        options: TextOptions,
        can_encode: bool,
        texts: Sequence[str] = (),
    ) -> Self:
        """An entry is a phrase if the texts use it so, and else stands for its content words.

        An encoder takes every entry of several words as a description. One that is plainly prose
        then gives no words, or "problems with parking" would claim every text with "problems".
        Nor does the topic's name, or a short entry with a broad word, such as "staff continuity".
        """
        seeds, splitter = cls({name: [] for name in entries}, {}), options.splitter()
        stop_words = splitter.stop_words() if entries else set()
        stream = cache(lambda: splitter.stream(texts))

        def is_phrase(words: list[str], is_alone: bool) -> bool:
            if not 1 < len(words) <= _LONGEST_PHRASE:
                return False
            if is_alone:  # with no commas to tell, it may be a list
                return stream().cohesion(words) >= _LEAST_COHESION
            return len(words) == 2 or stream().cohesion(words) > 0

        def narrow(words: list[str]) -> list[str]:
            if not 1 < len(words) <= _LONGEST_PHRASE:
                return words
            uses = dict(zip(stream().lexicon, stream().uses().tolist(), strict=True))
            rarest = min(uses.get(word, 0) for word in words)
            most = max(_BROAD_SHARE * len(texts), _BROAD_RATIO * rarest)
            return [word for word in words if uses.get(word, 0) <= most]

        for name, typed in entries.items():
            has_wildcard = any(map(is_wildcard, typed))
            given = splitter.with_wildcards(typed, stream().lexicon) if has_wildcard else typed
            for entry, tokens in zip(given, splitter.split(given), strict=True):
                words = [token for token in tokens if any(map(str.isalnum, token))]
                content = [word for word in words if word not in stop_words] or words
                is_list = len(typed) == 1 and key(entry) != key(name)
                if can_encode and len(words) > 1:
                    seeds.descriptions.setdefault(name, []).append(entry)
                if is_phrase(words, len(typed) == 1):
                    seeds.words[name].append(" ".join(words))
                elif not can_encode:
                    seeds.words[name] += narrow(content)
                elif len(words) == 1 or (is_list and narrow(content) == words):
                    seeds.words[name] += words
        return seeds

    def found_words(self, common: Common) -> dict[str, list[str]]:
        """Without those that no text has. Warns of them, and of topics that few texts mention."""
        columns = {word: at for at, word in enumerate(common.preparation.vocabulary)}
        spelled = {name: common.preparation.spelled(words) for name, words in self.words.items()}
        found = {name: [w for w in words if w in columns] for name, words in spelled.items()}
        for name, words in spelled.items():
            if name in self.descriptions:
                continue
            uses = int((common.counts[:, [columns[w] for w in found[name]]].sum(axis=1) > 0).sum())
            if not uses:
                warn(
                    f"No text has any of the seed words for {quoted(name)}: {listed(words)}. "
                    "Its topic stays empty until you give words that the texts use."
                )
                continue
            if absent := [word for word in words if word not in columns]:
                warn(f"No text has these seed words for {quoted(name)}: {listed(absent)}.")
            if uses < RARE_SHARE * len(common.documents):
                warn(
                    f"The seed words for {quoted(name)} are in only {counted(uses, 'text')}, so "
                    "its topic will be small."
                )
        return found

    def embeddings(self, common: Common) -> dict[str, Floats]:
        if common.encoder is None or common.embeddings is None:
            return {}
        width = common.embeddings.shape[1]
        return {
            name: encode_texts(common.encoder, texts, width)
            for name, texts in self.descriptions.items()
        }
