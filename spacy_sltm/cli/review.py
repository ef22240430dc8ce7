"""The commands `review` and `update`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from guided_topics.cli.output import announcing_calls, say, show_written
from guided_topics.core.messages import counted, listed
from guided_topics.evaluation.predictions import score_name
from guided_topics.folder.storage import DOCUMENTS, LABEL_COUNTS, SHEET
from spacy_sltm.folder.reviewing.updates import by_whom
from spacy_sltm.folder.sltm_folder import SltmFolder, open_folder

_SHOWN_LABELS = 30


def run_review(folder: Path, out: Path | None, **options: Any) -> None:
    out = out or folder / SHEET
    with announcing_calls():
        suggestions = open_folder(folder).review(out, **options)
    sizes = Counter(suggestion.reason for suggestion in suggestions)
    suspects, unlabelled = counted(sizes["suspect"], "suspect"), counted(sizes["next"], "text")
    parts = [f"{suspects} and {unlabelled} to label"] if sizes.keys() - {"check"} else []
    if options["check"]:
        parts.insert(0, f"a random sample of {counted(sizes['check'], 'text')}")
    say(f"Wrote {', '.join(parts) or f'{suspects} and {unlabelled} to label'} to {out}.")
    if sizes["check"]:
        say("Code the sample from the top, and skip none: the counts rest on its being random.")
    if judges := [each.labelled_by for each in suggestions if each.labelled_by]:
        say(f"Look over the {by_whom(judges)}, under new_label. Correct or empty a wrong one.")
        say("Each stays model-labelled unless you change it, or empty its labelled_by. Then run:")
    else:
        say("Type each answer under new_label, and leave it empty to skip a row. Then run:")
    say(f"  spacy-sltm update {shlex.join([str(folder), str(out)])}")


def run_update(folder: Path, **options: Any) -> None:
    old = open_folder(folder)
    if len((new := old.update(**options)).steps) == len(old.steps):
        source = options["file"] or f"{folder / SHEET} or {folder / DOCUMENTS}"
        say(f"Found no new answer and no new row in {source}, so the folder stays as it is.")
    else:
        say(new.steps[-1].summary)
        if len(new.updates) > len(old.updates):
            _show_update(new)
            if new.estimates:
                show_counts(new)
                say()
        show_written(folder)


def show_counts(folder: SltmFolder) -> None:
    if not (counts := folder.label_counts):
        return
    say(
        f"{'predicted':>10}"
        + (f"{'estimate':>10}{'low':>8}{'high':>8}" if counts.are_estimated else "")
    )
    for label, predicted, estimate, low, high in counts.rows[:_SHOWN_LABELS]:
        more = f"{estimate:10,}{low:8,}{high:8,}" if counts.are_estimated else ""
        say(f"{predicted:10,}{more}  {label}")
    if len(counts.rows) > _SHOWN_LABELS:
        say(f"{'':10}  and {len(counts.rows) - _SHOWN_LABELS:,} more, in {LABEL_COUNTS}")
    say(counts.basis)


def _show_update(folder: SltmFolder) -> None:
    update = folder.updates[-1]
    if update.new_labels:
        say(f"New labels: {listed(update.new_labels)}.")
    say()
    if not folder.trial:
        return

    rows = set(folder.trial.rows)
    say(f"On {'the same ' if update.before else ''}{counted(len(rows), 'held-out document')}")
    say(f"  {'':<18}{'before':>10}{'after':>10}{'change':>10}")
    for name, after in update.after.items():
        before = update.before.get(name, float("nan"))
        cells = f"{before:10,.3f}{after:10,.3f}{after - before:+10,.3f}"
        say(f"  {score_name(name):<18}{cells.replace('+nan', ' nan').replace('nan', '  -')}")
    if changed := sum(row in rows and old != new for row, old, new in update.answers):
        say(f"You corrected {changed:,} of them, and both columns count against your corrections.")
    if update.new_labels and update.before:
        say("They were chosen before there were the new labels, and so say little about those.")
    say()
