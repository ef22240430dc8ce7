"""A small made-up table whose texts have two themes each: a subject, and a mood."""

import csv

import numpy as np

SUBJECTS = {
    "billing": "invoice refund charge payment receipt card",
    "delivery": "parcel courier late address tracking warehouse",
    "login": "password account reset locked email browser",
}
MOODS = {"calm": "thanks kindly appreciate lovely", "angry": "furious awful disgrace worst"}


def tickets(count=120, seed=0):
    random = np.random.default_rng(seed)
    rows = []
    for row in range(count):
        team, mood = list(SUBJECTS)[row % 3], list(MOODS)[row % 2]
        words = [*random.choice(SUBJECTS[team].split(), 8), *random.choice(MOODS[mood].split(), 4)]
        rows.append(
            {
                "ticket": f"{row:03}",
                "text": " the ".join(words),
                "team": team,
                "mood": mood,
                "stars": str(1 + row % 5 // 3 + 3 * (mood == "calm")),
                "opened": f"2024-{1 + row * 12 // count:02}-{1 + row % 28:02}",
            }
        )
    return rows


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def results_in(folder):
    """A folder's documents.csv as `apply` would write it, which is without the rows' keys."""
    rows = read_csv(folder / "documents.csv")
    return [{name: cell for name, cell in row.items() if name != "key"} for row in rows]
