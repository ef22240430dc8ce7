"""The encoder's 32-bit file beside its 8-bit one, on Banking77.

python -m benchmarks.encoding [accuracy] [speed]
"""

import sys

import numpy as np

from guided_topics import Encoder
from guided_topics.core.threads import usable_cores

from .labelled import collection, texts_of
from .sentences import MODEL, encode_cached
from .short_texts import SEEDS, fit
from .tables import Rows, cpu_timed, run_tables, spread, timed

FILES = {"32-bit": MODEL, "8-bit": f"{MODEL}/onnx/model_quantized.onnx"}


def accuracy() -> Rows:
    data, texts = collection("banking77"), texts_of("banking77")
    exact, rounded = encode_cached(texts), Encoder(FILES["8-bit"]).encode(texts)
    yield ["File", "Mean cosine with the 32-bit vector", "Clustering accuracy of DRS"]
    for title, vectors in zip(FILES, (exact[data.rows], rounded[data.rows]), strict=True):
        models = (fit(data, seed, embeddings=vectors) for seed in SEEDS)
        found = (model.transform(data.counts, vectors).argmax(axis=1) for model in models)
        cosine = float(np.mean((vectors * exact[data.rows]).sum(axis=1)))
        yield [title, cosine, spread([data.agreement(topics)[0] for topics in found])]


def speed() -> Rows:
    texts, threads = texts_of("banking77")[::5], sorted({1, usable_cores()})
    yield ["Texts a second, by threads", *map(str, threads), "Cores kept busy"]
    for title, name in FILES.items():
        encoders = [Encoder(name, workers=workers) for workers in threads]
        for encoder in encoders:
            encoder.encode(texts[:10])
        runs = [cpu_timed(timed, each.encode, texts) for each in encoders]
        speeds = [round(len(texts) / seconds) for (_, seconds), _ in runs]
        (_, seconds), busy = runs[-1]
        yield [title, *speeds, f"{busy / seconds:.2f}"]


if __name__ == "__main__":
    run_tables([accuracy, speed], sys.argv[1:], __doc__)
