"""Banking77 with signatures, quoted replies and markup added, and how much of the harm is undone.

python -m benchmarks.boilerplate
"""

import random
import warnings
from collections.abc import Callable

import numpy as np

from guided_topics.text.preparation import Preparation, TextOptions

from .datasets import read_records
from .labelled import Collection
from .languages import SEEDS, clustered
from .tables import Rows, print_machine, print_table, spread

FIRST_NAMES = "Ana Ben Chloe Dev Elif Femi Greta Hugo Ines Jonas Kiri Luca Mei Noor Omar Petra"
LAST_NAMES = "Adler Berg Costa Diaz Eze Fischer Gill Hart Ito Jensen Khan Lopez Moreau Novak"
JOBS = ["Office Manager", "Head of Purchasing", "Senior Consultant", "Sales Director"]
FIRMS = ["Northfield Timber Ltd", "Harbour Dental Group", "Redgate Logistics", "Blue Fern Studio"]
# None of these is known to a fixed rule, so only what texts share can give them away.
FOOTERS = [
    "Our office is closed on public holidays, and we answer all other letters within two days.",
    "Opinions given here are the writer's own and do not bind the firm or any of its partners.",
    "We scan outgoing post for viruses but accept no liability for damage that it may cause you.",
]
REPLIES = [
    "Your request was logged, and an adviser will be in touch.",
    "We are sorry for the delay. Could you tell us a little more?",
    "Thank you for contacting the helpdesk. Has this been solved?",
]


def signed(text: str, draw: random.Random) -> str:
    name = f"{draw.choice(FIRST_NAMES.split())} {draw.choice(LAST_NAMES.split())}"
    firm, phone = draw.choice(FIRMS), f"Tel: 0113 496 0{draw.randrange(1000):03}"
    farewell = draw.choice(["Kind regards,\n", "Thanks\n", "-- \n", ""])
    return f"{text}\n\n{farewell}{name}\n{draw.choice(JOBS)}, {firm}\n{phone}"


def with_footer(text: str, draw: random.Random) -> str:
    return f"{text}\n\n{draw.choice(FOOTERS)}"


def quoting(text: str, draw: random.Random) -> str:
    day, reply = draw.randint(1, 28), draw.choice(REPLIES)
    return draw.choice(
        [
            text,
            f"{text}\n\nOn Mon, {day} Jun 2024, Helpdesk wrote:\n> {reply}",
            f"{text}\n\nFrom: Helpdesk\nSent: {day} June 2024\nSubject: Your request\n\n{reply}",
        ]
    )


def as_mail(text: str, draw: random.Random) -> str:
    return quoting(with_footer(signed(text, draw), draw), draw)


def as_html(text: str, draw: random.Random) -> str:
    body = as_mail(text, draw).replace(">", "&gt;").replace("\n", "<br>")
    return f"<style>p.Body {{margin:0cm; font-family:Calibri}}</style><p class=Body>{body}</p>"


ADDITIONS: dict[str, Callable[[str, random.Random], str]] = {
    "Nothing": lambda text, draw: text,
    "Signatures": signed,
    "Footers": with_footer,
    "Quoted replies": quoting,
    "All three": as_mail,
    "All three, as HTML": as_html,
    "All three, without line breaks": lambda text, draw: " ".join(as_mail(text, draw).split()),
}


def rows() -> Rows:
    records = read_records("banking77")
    clean, labels = ([record[name] for record in records] for name in ("text", "label"))
    for name, add in ADDITIONS.items():
        draw = random.Random(0)
        texts = [add(text, draw) for text in clean]
        messages = TextOptions().splitter(texts).messages(texts)
        restored = np.mean([a.split() == b.split() for a, b in zip(messages, clean, strict=True)])
        yield [name, *(accuracy(texts, labels, keep) for keep in (True, False)), restored]


def accuracy(texts: list[str], labels: list[str], keep_boilerplate: bool) -> str:
    options = TextOptions(keep_boilerplate=keep_boilerplate)
    with warnings.catch_warnings(action="ignore"):
        preparation, counts = Preparation.learn(texts, options, progress=False)
    words = np.array(preparation.vocabulary)
    data = Collection("Banking77", np.arange(len(texts)), counts, np.array(labels), words)
    return spread([clustered(data, seed)[0] for seed in SEEDS])


if __name__ == "__main__":
    print_machine("spacy", "PyStemmer")
    print_table("Banking77", ["Added", "Kept", "Set aside", "Texts restored exactly"], rows())
