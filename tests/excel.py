"""A spreadsheet, as far as our tables can tell: it respells cells, and saves in its own way."""

import csv
import re
from datetime import date

from tests.tickets import read_csv


def respelled(cell):
    if re.fullmatch(r"\d{4}-\d\d-\d\d", cell):
        return date.fromisoformat(cell).strftime("%d/%m/%Y")
    if re.fullmatch(r"\d{12,}", cell):
        return f"{int(cell):.5E}".replace(".", ",")
    if re.fullmatch(r"\d+(\.\d+)?", cell):
        return f"{float(cell):.10g}".replace(".", ",")
    return {"1-2": "02-Jan", "May 2024": "May-24"}.get(cell, cell)


def opened(path):
    return [{name: respelled(cell) for name, cell in row.items()} for row in read_csv(path)]


def save(path, rows):
    """With semicolons, and in a Windows encoding."""
    with path.open("w", encoding="cp1252", errors="replace", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    return path
