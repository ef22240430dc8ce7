"""Limits on size, far above real use, so that a runaway file is refused quickly."""

from pathlib import Path

from guided_topics.core.messages import InputError

MAX_LINE = 20_000_000
"""Characters in a line or a cell: six times War and Peace."""
MAX_COLUMNS = 16_384
MAX_NUMBER = 1e30
MAX_BYTES = 64 * 2**30
# Text packs to a tenth of its size or so. Files below the allowance may pack as well as they like.
MAX_EXPANSION, _ALLOWANCE = 200, 256 * 2**20


def check_size(path: Path, unpacked: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES // 2**30} GiB. Split it.")
    if unpacked > _ALLOWANCE and unpacked > MAX_EXPANSION * path.stat().st_size:
        raise InputError(
            f"{path} unpacks to more than {MAX_EXPANSION} times its size, which real text does "
            "not. If it is what you meant, unpack it or save it as CSV first."
        )


def too_long(place: str) -> InputError:
    return InputError(
        f"{place} runs on for more than {MAX_LINE:,} characters. Split it into shorter "
        "documents, with one to a row, line or file."
    )
