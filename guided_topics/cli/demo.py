"""What the two demos share: a table of their own to fit, as a person would have one."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Parameter
from pathlib import Path
from tempfile import TemporaryDirectory

from guided_topics.core.messages import InputError, InputWarning

from .options import option


def demo_options(command: str) -> list[Parameter]:
    return [option("out", Path, "DIR", "The folder to write.", Path(f"{command}-demo"))]


@contextmanager
def demo_input(name: str, out: Path, command: str) -> Iterator[Path]:
    """Yield a path for the demo's table. A demo may replace its own folder, but no other fit."""
    from guided_topics.folder import storage

    if (out / storage.MANIFEST).exists() and storage.read_manifest(out, command)["source"] != name:
        raise InputError(f"{out} holds a fit of another file. Pass another --out.")
    with (
        TemporaryDirectory() as scratch,
        warnings.catch_warnings(action="ignore", category=InputWarning),
    ):
        yield Path(scratch, name)
