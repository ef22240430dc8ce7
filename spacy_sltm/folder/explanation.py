"""What speaks for a prediction, token by token."""

from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc

from guided_topics.report.charts import Scale
from spacy_sltm.component.pipe import SltmComponent

from .predicted import Predicted

_SHOWN_TOKENS = 70


class Explanation(NamedTuple):
    """One text's prediction, with the reasons."""

    answer: Any
    """A label, a list of labels, a number or a date."""
    confidence: float | None
    """The probability of the answer; None for a number or a date."""
    probabilities: dict[str, float]
    """Each label's, likeliest first."""
    novelty: float
    pieces: list[tuple[str, float]]
    """The tokens, with their shares of the log odds for the answer, or of a higher number."""
    encoder_share: float | None
    """The share of the text's vector, if the model has such."""


def explain(sltm: SltmComponent, doc: Doc, scale: Scale) -> Explanation:
    predicted = Predicted.of(sltm, [doc])
    shares = evidence(sltm, doc, predicted, 0).tolist()
    probabilities = zip(predicted.labels, predicted.probabilities[0].tolist(), strict=True)
    return Explanation(
        predicted.entry(0, scale),
        float(predicted.confidence[0]) if predicted.labels else None,
        dict(sorted(probabilities, key=lambda pair: -pair[1])),
        float(predicted.novelty[0]),  # type: ignore[index]
        [(token.text_with_ws, share) for token, share in zip(doc, shares, strict=False)],
        shares[-1] if len(shares) > len(doc) else None,
    )


def evidence(sltm: SltmComponent, doc: Doc, predicted: Predicted, at: int) -> np.ndarray:
    """Each token's share, for the likeliest label against the runner-up; then any vector's."""
    shares = sltm.explain(doc)
    if not predicted.labels:
        return shares[:, 0]
    best, *others = np.argsort(-predicted.probabilities[at], kind="stable")
    return shares[:, best] - (0 if predicted.task == "multilabel" else shares[:, others[0]])


def weightiest_pieces(doc: Doc, shares: np.ndarray) -> list[tuple[str, float]]:
    """The stretch of a text that holds the most evidence."""
    tokens = [token for token in doc if not token.is_space]
    totals = np.cumsum([0, *np.abs(shares[[token.i for token in tokens]])])
    windows = totals[_SHOWN_TOKENS:] - totals[:-_SHOWN_TOKENS]
    start = int(windows.argmax()) if len(windows) else 0
    pieces = [("… ", 0.0)] if start else []
    for token in tokens[start : start + _SHOWN_TOKENS]:
        is_spaced = token.whitespace_ or (token.i + 1 < len(doc) and token.nbor().is_space)
        text = " ".join(token.text.split()) + (" " if is_spaced else "")
        pieces.append((text, float(shares[token.i])))
    return [*pieces, ("…", 0.0)] if start + _SHOWN_TOKENS < len(tokens) else pieces
