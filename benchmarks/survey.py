"""Patients' answers, with the codes that people gave them, and seed words for eleven codes."""

import csv
import lzma
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from .datasets import data_file, words_of

_FIRST_CODE, _LAST_CODE = "Not assigned", "Positive experience & gratitude"

# These lists are model-written.
_SEEDS = {
    "Timeliness of care": "wait waiting waited hours long late delay",
    "Staff manner & personal attributes": "friendly caring kind helpful polite professional "
    "pleasant",
    "Transport to/ from services": "driver drivers transport taxi journey vehicle",
    "Contacting services": "phone call answered calls telephone ring",
    "Food & drink provision & facilities": "food meals menu meal",
    "Activities & access to fresh air": "activities gym walks activity",
    "Number & deployment of staff": "staffing shortages agency",
    "Staff listening, understanding & involving patients": "listen listened listening understood",
    "Cleanliness, tidiness & infection control": "clean dirty cleaning",
    "Supplying & understanding medication": "medication prescription tablets",
    "Parking": "parking parked",
}
SEEDS = {code: words.split() for code, words in _SEEDS.items()}


class Survey(NamedTuple):
    texts: list[str]
    counts: csr_array
    words: np.ndarray
    codes: np.ndarray
    """Whether each answer has each of the seeded codes."""

    def search(self) -> np.ndarray:
        """Whether each answer uses any of each code's seed words."""
        is_seed = np.column_stack([np.isin(self.words, words) for words in SEEDS.values()])
        return self.counts @ is_seed > 0


def coded_answers() -> tuple[list[str], list[list[str]]]:
    with lzma.open(data_file("nhs_survey.csv.xz"), "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    columns = list(rows[0])
    names = columns[columns.index(_FIRST_CODE) : columns.index(_LAST_CODE) + 1]
    codes = [[name for name in names if row[name].startswith("1")] for row in rows]
    return [row["FFT answer"] for row in rows], codes


@cache
def survey() -> Survey:
    texts, given = coded_answers()
    # "call" is one of gensim's stop words, and a seed.
    seeds = {word for words in SEEDS.values() for word in words}

    def words(text: str) -> list[str]:
        return words_of(text, kept=seeds)

    counter = CountVectorizer(analyzer=words, min_df=2, dtype=np.float32)
    counts = csr_array(counter.fit_transform(texts))
    codes = np.array([[code in own for code in SEEDS] for own in given])
    return Survey(texts, counts, counter.get_feature_names_out(), codes)
