"""Texts such as "N/A", which people write in order to say nothing."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import repeat
from pathlib import Path

import numpy as np

from guided_topics.files.decoding import TextFile
from guided_topics.files.formats.workbook import is_workbook
from guided_topics.files.reader import PathLike, open_table, require_file
from guided_topics.text.languages import joined_codes

# People's marks, and what programs write where there is no text.
_IN_ANY_LANGUAGE = """
    n/a, na, nan, none, null, x, xx, xxx, undefined, #NAME?, #REF!, #VALUE!, #ERROR!,
    [object Object], <Media omitted>, image omitted, video omitted, audio omitted, GIF omitted,
    sticker omitted, This message was deleted, You deleted this message,
    No description provided, No content provided, No comment provided, No response provided,
    No answer provided, No answer given, No feedback provided, Rating only,
    Respondent skipped this question, Question skipped, This message has no content,
    There are no comments available for this review, This guest didn't leave a comment,
    The user didn't write a review and has left just a rating, No Negative, No Positive
"""
_IN_ENGLISH = """
    nil, no, nope, nothing, nowt, blank, empty, skip, skipped, unanswered, unsure, idk, dunno,
    did not answer, didn't answer, not answered, no answer, no response, no reply, left blank,
    not given, not provided, not stated, not specified, none given, not applicable, does not apply,
    no comment, no comments, no further comment, no further comments, no other comments,
    no opinion, no suggestion, no suggestions, no idea, not sure, i'm not sure, not really,
    don't know, do not know, i don't know, i do not know, prefer not to say, prefer not to answer,
    nothing at all, nothing really, nothing else, nothing more, nothing further, nothing to add,
    nothing to say, nothing to report, nothing in particular, nothing comes to mind, none at all,
    absolutely nothing, not a thing, nothing i can think of, not that i can think of,
    can't think of anything, cannot think of anything, i can't think of anything,
    as above, see above, same as above
"""
_BY_LANGUAGE = {
    "de": "nein, nichts, keine, keine angabe, k.a., kein kommentar, keine ahnung, weiß nicht",
    "en": _IN_ENGLISH,
    "es": "no, nada, ninguno, ninguna, sin comentarios, no sé, no se, no aplica, ns/nc",
    "fr": "non, rien, aucun, aucune, ras, rien à signaler, sans commentaire, je ne sais pas",
    "it": "no, niente, nulla, nessuno, nessun commento, non so",
    "nl": "nee, niets, geen, nvt, n.v.t., geen commentaar, weet niet",
    "pt": "não, nada, nenhum, nenhuma, sem comentários, não sei",
}
# A list that has this entry also takes any polite refusal to comment, and any placeholder.
# No line of a person's list becomes it, since brackets are dropped from those.
_AND_THE_LIKE = "(and the like)"
_POLITE = (
    "thanks|thank you|thankyou|ta|sorry|really|honestly|at all|whatsoever|in particular|specific"
    "|at (?:this|the) (?:present )?(?:time|moment|point|stage)|at present|(?:for|right|just) now"
    "|so far|currently|today|else|more|further|from me|to (?:add|say|make|report|suggest|mention)"
    "|(?:that )?(?:i can think of|comes to mind|springs to mind|i know of)|i have|there is"
)
_REFUSAL = (
    "no|none|nothing|nil|nope|n a|na|not (?:really|sure|applicable|at this time|at the moment)"
    "|no (?:further |other |more |additional |specific )?(?:comments?|suggestions?|remarks?|ideas?)"
    "|no (?:further|other|more|additional) (?:feedback|thoughts)|non applicable"
    "|(?:i )?(?:dont|do not) know|(?:i )?(?:cant|cannot|can not) think of (?:any|anything)"
    "|not that i can think of|(?:i )?(?:dont|do not) have any(?:thing| comments| suggestions)?"
)
_TEXT = (
    "(?:text|subject|comment|response|answer|content|message|description|feedback|review|reply"
    "|body|title|value|data|entry|input|name|post|image|media|attachment)s?"
)
_GIVEN = "answered|provided|given|entered|set|specified|available|stated|recorded|asked|found"
# Without brackets, "No data" and "Missing" may be real answers. "(no parking)" is one with them.
_PLACEHOLDER = re.compile(
    rf"[\[(<_*](?:no (?:\w+ )?{_TEXT}(?: (?:{_GIVEN}))?|not (?:{_GIVEN})|(?:{_TEXT} )?(?:missing"
    r"|empty|blank)|[\w ]{0,20}(?:deleted|removed|redacted|omitted)(?: by \w+)?)"
    r"\.?[\])>_*]|-9{1,3}",
    re.I,
)
_SAYS_NOTHING = re.compile(
    rf"(?:(?:{_POLITE}) ){{0,2}}(?:{_REFUSAL})(?: (?:{_POLITE}|{_REFUSAL})){{0,5}}"
)
# Colons and semicolons stay, since a smiley is an answer.
_BETWEEN_WORDS = re.compile(r'[\s.,!?/\\*#"“”()\[\]<>_–—。、-]+')
_PLAIN_BYTES = bytes(32 if _BETWEEN_WORDS.match(chr(code)) else code for code in range(256)).lower()


def read_non_answers(path: PathLike | None, lang: str, encoding: str | None) -> list[str]:
    """Read a file's lines or a sheet's cells, or else the usual ones. An empty file gives none."""
    if path is None:
        languages = joined_codes(lang).split(",")
        entries = ",".join([_IN_ANY_LANGUAGE, *map(_BY_LANGUAGE.get, languages, repeat(""))])
        usual = {_plain(entry) for entry in entries.split(",") if entry.strip()}
        return sorted(usual | {_AND_THE_LIKE})
    require_file(path := Path(path))
    if is_workbook(path):
        table = open_table(path)
        lines = [*table.columns, *(cell for row in table for cell in row.cells)]
    else:
        lines = list(TextFile.of(path, encoding).lines()) if path.stat().st_size else []
    return sorted({_plain(line) for line in lines if line.strip()})


def find_non_answers(texts: Sequence[str], listed: Collection[str]) -> np.ndarray:
    """Only a whole text counts, in any case and punctuation. With any list, so does a blank."""
    if not listed:
        return np.zeros(len(texts), bool)
    known, longest = {"", *listed}, max(map(len, listed)) + 20

    def says_nothing(text: str) -> bool:
        if (plain := _plain(text)) in known:
            return True
        is_like = _SAYS_NOTHING.fullmatch(plain) or _PLACEHOLDER.fullmatch(text)
        return _AND_THE_LIKE in known and bool(is_like)

    return np.array([len(text) <= 2 * longest and says_nothing(text) for text in texts], bool)


def blanked(texts: Sequence[str], marked: np.ndarray) -> list[str]:
    return ["" if is_marked else text for text, is_marked in zip(texts, marked, strict=True)]


def _plain(text: str) -> str:
    if text.isascii():  # several times as fast as the pattern
        return " ".join(text.encode().translate(_PLAIN_BYTES, b"'").decode().split())
    text = unicodedata.normalize("NFKC", text).casefold().replace("'", "").replace("’", "")
    return _BETWEEN_WORDS.sub(" ", text).strip()
