"""Word documents, which mammoth reads with their tables, lists and tracked changes."""

import html
import re
import zipfile
from contextlib import suppress
from pathlib import Path

from guided_topics.core.messages import InputError
from guided_topics.files.limits import MAX_LINE, check_size, too_long

_BLOCK = re.compile(r"</?(?:p|h\d|li|td|th)\b[^>]*>")
_TAG = re.compile(r"<[^>]*>")


def is_word_document(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return any(name.startswith("word/document") for name in archive.namelist())
    return path.suffix.lower() == ".docx"


def word_paragraphs(path: Path) -> list[str]:
    """Return the paragraphs, with each cell of a table as one. Headers and footers are left out."""
    import mammoth

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            # Its plain text would join the words on either side of a line break.
            page = mammoth.convert_to_html(file, convert_image=lambda image: []).value
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # mammoth lets its parsers' errors through
        raise InputError(
            f"{path} is damaged or password-protected, or is not a Word document. Save it again "
            "as .docx."
        ) from error
    if len(page) > MAX_LINE:
        raise too_long(str(path))
    blocks = _BLOCK.split(page.replace("<br />", "\n"))
    return [text for block in blocks if (text := html.unescape(_TAG.sub("", block)).strip())]
