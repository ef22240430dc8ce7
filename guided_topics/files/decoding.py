"""From a file's bytes to its lines: compression, encodings and line ends."""

import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from guided_topics.core.messages import InputError, quoted, warn

from .limits import MAX_LINE, check_size, too_long

_BLOCK = 2**20
_GZIP, _XZ = b"\x1f\x8b", b"\xfd7zXZ\x00"
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an office document",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"PAR1": "a Parquet file",
    b"BZh91AY": "packed with bzip2",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"{\\rtf": "rich text",
}
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x1a]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_UNDECODED_RUN = re.compile("[\udc80-\udcff]{3,}")
_AS_WESTERN = "guided_topics.as_western"


def _as_western(error: Any) -> tuple[str, int]:
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "replace"), error.start + 1


codecs.register_error(_AS_WESTERN, _as_western)


@dataclass(frozen=True)
class TextFile:
    """A file of text, perhaps compressed, that can be read any number of times."""

    path: Path
    encoding: str
    errors: str = "strict"

    @classmethod
    def of(cls, path: Path, encoding: str | None = None) -> Self:
        """A byte-order mark or valid UTF-8 outranks `encoding`, which so suits mixed files."""
        check_size(path, path.stat().st_size)
        with _unpacked(path) as stream:
            start = stream.read(4096)
        for mark, marked in _MARKS.items():
            if start.startswith(mark):
                return cls(path, marked)
        if encoding and _codec_name(encoding).startswith(("utf-16", "utf-32")):
            return cls(path, encoding)
        _refuse_other_formats(path, start)
        even, odd = start[::2].count(0), start[1::2].count(0)
        if max(even, odd) > 2 + len(start) / 20 + 8 * min(even, odd):
            return cls(path, "utf-16-be" if even > odd else "utf-16-le")
        if len(_BINARY.findall(start)) > 2 + len(start) / 25:
            raise InputError(f"{path} is not text. Save it as CSV, JSON Lines, xlsx or plain text.")
        return cls(path, *_eight_bit_encoding(path, encoding))

    def lines(self) -> Iterator[str]:
        """Each line, ending in "\\n" whichever line end the file uses."""
        number = size = 0
        with _unpacked(self.path) as stream:
            text = io.TextIOWrapper(stream, self.encoding, self.errors)
            try:
                while line := text.readline(MAX_LINE + 1):
                    number, size = number + 1, size + len(line)
                    if len(line) > MAX_LINE:
                        raise too_long(f"Line {number:,} of {self.path}")
                    check_size(self.path, size)
                    # Files that were joined end to end have a mark on later lines too.
                    yield line.removeprefix("\ufeff")
            except UnicodeError:
                raise InputError(
                    f"{self.path} is not valid {self.encoding} after line {number:,}. "
                    "Save it as UTF-8, or name its encoding with --encoding."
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


def _refuse_other_formats(path: Path, start: bytes) -> None:
    for magic, kind in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise InputError(f"{path} is {kind}. Save it as CSV, JSON Lines, xlsx or plain text.")


def _eight_bit_encoding(path: Path, given: str | None) -> tuple[str, str]:
    """Choose between UTF-8 and an older encoding from the whole file, since one byte can tell."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    size = wide = stray = in_runs = 0
    with _unpacked(path) as stream:
        while True:
            block = stream.read(_BLOCK)
            check_size(path, size := size + len(block))
            text = decoder.decode(block, final=not block)
            if not text.isascii():
                wide += len(text) - len(text.encode("ascii", "ignore"))
                if found := len(_UNDECODED.findall(text)):
                    stray += found
                    in_runs += sum(map(len, _UNDECODED_RUN.findall(text)))
            if not block:
                break
    if not stray:
        return "utf-8", "strict"
    if given:
        return given, "strict"
    if stray <= wide - stray:
        warn(f"{path} is UTF-8 but for {stray:,} of its bytes, which were read as Windows-1252.")
        return "utf-8", _AS_WESTERN
    # Western languages have an accent here and there; other scripts have nothing else.
    if in_runs > stray / 3:
        raise InputError(
            f"{path} is neither UTF-8 nor Windows-1252. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1251."
        )
    warn(f"{path} is not UTF-8, and was read as Windows-1252. If that is wrong, pass --encoding.")
    return "cp1252", "replace"
