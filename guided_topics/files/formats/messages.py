"""Exports of chats and of mail, with a row for each message."""

import email
import email.policy
import mailbox
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from guided_topics.core.messages import quoted, warn
from guided_topics.files.decoding import TextFile
from guided_topics.files.limits import MAX_LINE, too_long
from guided_topics.files.table import HEAD_ROWS, Row, Table

_DAY = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[,\sT]{1,2}"
_TIME = rf"(?:{_DAY})?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?"
_STAMP = re.compile(rf"\u200e?(?:\[({_TIME})\]\s*|({_TIME})(?:\s[-–]\s|\s+From\s+|\t\s*))")
_SENDER = re.compile(r"(?:<([^<>]{1,60})>|([^:\t]{1,80}?)(?: to [^:]{1,60}?)? ?:)(?:\s|$)")
_MOST_TITLES = 2
_MAILBOX = re.compile(rb"From \S+ +\w{3} \w{3} [ \d]\d \d\d:\d\d")


def read_chat(file: TextFile) -> Table | None:
    """Read lines such as "[14/03/24, 9:05] Sender: text". Return None for any other file."""
    head = list(islice(filter(str.strip, file.lines()), HEAD_ROWS))
    stamps = [stamp for line in head if (stamp := _STAMP.match(line))]
    spoken = sum(bool(_SENDER.match(stamp.string, stamp.end())) for stamp in stamps)
    has_start = len(stamps) > 1 and any(map(_STAMP.match, head[: _MOST_TITLES + 1]))
    if not has_start or 2 * spoken <= len(stamps) or 5 * len(stamps) < len(head):
        return None
    warn(f"Read {file.path} as a chat, with the columns 'date', 'sender' and 'text'.")
    if not _STAMP.match(head[0]):
        warn(f"Skipped {quoted(head[0].strip())}, above the first message of {file.path}.")

    def read() -> Iterator[Row]:
        for number, stamp, lines in _stamped(file):
            # What has no sender is the app's own notice, such as who joined.
            if stamp and (sender := _SENDER.match(whole := "".join(lines))):
                text = whole[sender.end() :].replace("\u200e", "")
                yield Row(number, [" ".join(stamp.split()), sender[1] or sender[2], text])

    return Table(file.path, ["date", "sender", "text"], read)


def _stamped(file: TextFile) -> Iterator[tuple[int, str, list[str]]]:
    """A line without a time goes on with the message before it."""
    start, time, lines, size = 0, "", list[str](), 0
    for number, line in enumerate(file.lines(), 1):
        if stamp := _STAMP.match(line):
            yield start, time, lines
            start, time, lines, size = number, stamp[1] or stamp[2], [], 0
        lines.append(line[stamp.end() :] if stamp else line)
        if (size := size + len(line)) > MAX_LINE:
            raise too_long(f"The message in line {start:,} of {file.path}")
    yield start, time, lines


def read_mails(path: Path) -> Table | None:
    """Read an mbox file or one .eml file. Return None for any other."""
    with path.open("rb") as file:
        is_mailbox = _MAILBOX.match(file.readline(200))
    if not (is_mailbox or path.suffix.lower() == ".eml"):
        return None

    def read() -> Iterator[Row]:
        if not is_mailbox:
            yield Row(1, mail_cells(path.read_bytes()))
            return
        with closing(mailbox.mbox(path, create=False)) as box:
            for number, name in enumerate(box.iterkeys(), 1):
                yield Row(number, mail_cells(box.get_bytes(name)))

    return Table(path, ["date", "sender", "subject", "text"], read, "message")


def mail_cells(content: bytes) -> list[str]:
    """Return a mail's date, sender, subject and body, without its attachments."""
    mail = email.message_from_bytes(content, policy=email.policy.default)
    body: Any = mail.get_body(("plain", "html"))
    try:
        text = "" if body is None else body.get_content()
    except LookupError:  # the mail names an encoding that does not exist
        text = body.get_payload(decode=True).decode(errors="replace")
    return [*(str(mail.get(name, "")) for name in ("Date", "From", "Subject")), text]
