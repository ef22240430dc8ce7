"""From a file's bytes to its lines: compression, encodings and line ends."""

import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from guided_topics.core.messages import InputError, quoted, warn

from .limits import MAX_LINE, check_size, too_long

_BLOCK = 2**20
_BATCH = 2**13
_GZIP, _XZ = b"\x1f\x8b", b"\xfd7zXZ\x00"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an office document",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"%PDF-": "a PDF",
    b"PAR1": "a Parquet file",
    b"BZh91AY": "packed with bzip2",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"{\\rtf": "rich text",
    b"!BDN": "an Outlook archive",
    b"SQLite format 3": "an SQLite database",
    b"$FL2": "an SPSS file",
}
_BINARY = re.compile(r"[\x01-\x08\x0e-\x1a]|\0[^\0]")
_NOT_ASCII = bytes(range(128, 256))


@dataclass(frozen=True)
class TextFile:
    """A file of text, perhaps compressed, that can be read any number of times."""

    path: Path
    encoding: str
    errors: str = "strict"

    @classmethod
    def of(cls, path: Path, encoding: str | None = None) -> Self:
        """A byte-order mark or valid UTF-8 outranks `encoding`, which so suits mixed files."""
        from bs4 import UnicodeDammit  # here, since most commands read no file of text

        check_size(path, path.stat().st_size)
        given = encoding and _codec_name(encoding)
        # Latin-1 fits any bytes, so bs4 never goes on to whichever detector may be installed.
        tried = [given if given and given.startswith("utf") else "utf-8", "latin-1"]
        found = UnicodeDammit(_sample(path), user_encodings=tried)
        name = found.detector.sniffed_encoding or str(found.original_encoding)
        name = (given or "cp1252") if name == "latin-1" else name
        _require_text(path, name)
        if name == "cp1252" and not given:
            example = quoted(_first_accent(path))
            warn(
                f"{path} is not UTF-8, and was read as Windows-1252, as in {example}. If that is "
                "wrong, pass --encoding."
            )
        return cls(path, name, "replace" if name == "cp1252" or given == "utf-8" else "strict")

    def lines(self) -> Iterator[str]:
        """Each line, ending in "\\n" whichever line end the file uses."""
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[str]]:
        """A step of Python for every line would take longer than parsing it does."""
        number = size = 0
        with _unpacked(self.path) as stream:
            text = io.TextIOWrapper(stream, self.encoding, self.errors)
            try:
                while block := text.read(_BATCH) + text.readline(MAX_LINE + 1):
                    lines = io.StringIO(block, newline="\n").readlines()
                    number += len(lines)
                    if len(lines[-1]) > MAX_LINE:
                        raise too_long(f"Line {number:,} of {self.path}")
                    check_size(self.path, size := size + len(block))
                    # Files that were joined end to end have a mark on later lines too.
                    is_marked = "\ufeff" in block
                    yield [line.removeprefix("\ufeff") for line in lines] if is_marked else lines
            except UnicodeError:
                lenient = enumerate(replace(self, errors="replace").lines(), 1)
                number = next((n for n, line in lenient if n > number and "\ufffd" in line), number)
                raise InputError(
                    f"Line {number:,} of {self.path} is not valid {self.encoding}. Save the file "
                    "as UTF-8, or name its encoding, as in --encoding cp1251. If it is UTF-8 but "
                    "for a few bytes, --encoding utf-8 reads each of those as \ufffd."
                ) from None

    def whole(self) -> str:
        lines, size = [], 0
        for line in self.lines():
            if (size := size + len(line)) > MAX_LINE:
                raise too_long(str(self.path))
            lines.append(line)
        return "".join(lines)


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    with path.open("rb") as raw:
        start = raw.peek(len(_XZ))
        unpack: Any = gzip.open if start.startswith(_GZIP) else lzma.open
        if not start.startswith((_GZIP, _XZ)):
            yield raw
            return
        try:
            with unpack(raw) as stream:
                yield stream
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error):
            raise InputError(f"{path} is cut short or damaged. Copy or pack it again.") from None


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # unlike lookup, this refuses codecs that are not for text
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            f"{quoted(encoding)} is not an encoding. Examples are cp1251, gb18030 and shift_jis."
        ) from None


def _sample(path: Path) -> bytes:
    """Read the first stretch that is not plain ASCII, since a file may be larger than memory."""
    with _unpacked(path) as stream:
        size = len(block := stream.read(_BLOCK))
        while block and block.isascii():
            block = stream.read(_BLOCK)
            check_size(path, size := size + len(block))
        block += stream.read(_BLOCK)
        if stream.read(1):
            block = block.rstrip(_NOT_ASCII)  # the last character may be cut in two
    return block + b"\n\n\n\n"  # bs4 logs a complaint about an empty text


def _first_accent(path: Path) -> str:
    words = re.split(r"[\s,;]", _sample(path).decode("cp1252", "replace"))
    return next((word for word in words if not word.isascii()), "")


def _require_text(path: Path, encoding: str) -> None:
    """Refuse the formats that are not text, by name where they have one."""
    with _unpacked(path) as stream:
        start = stream.read(4096)
    for magic, kind in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise InputError(f"{path} is {kind}. Save it as CSV, JSON Lines, xlsx or plain text.")
    if len(_BINARY.findall(start.decode(encoding, "replace"))) > 2 + len(start) / 25:
        raise InputError(
            f"{path} is not text in a usual encoding. If it is UTF-16 without a byte-order mark, "
            "pass --encoding utf-16-le or utf-16-be. Otherwise save it as CSV or xlsx."
        )
