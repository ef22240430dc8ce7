"""Long lists, a page at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlencode

import numpy as np
from flask import request

from guided_topics.folder.base import Folder

_STEPS = 30


class Page(NamedTuple):
    items: Any
    number: int
    last: int
    start: int
    total: int

    @classmethod
    def of(cls, items: Sequence[Any] | np.ndarray, size: int) -> Self:
        """The page that the address asks for, or the nearest that there is."""
        last = max((len(items) - 1) // size + 1, 1)
        number = min(max(request.args.get("page", 1, int), 1), last)
        start = (number - 1) * size
        return cls(items[start : start + size], number, last, start, len(items))


def page_of_steps(folder: Folder) -> Page:
    """The folder's steps with their numbers, the latest first."""
    return Page.of(list(enumerate(folder.steps, 1))[::-1], _STEPS)


def here(**changes: Any) -> str:
    """This page's address with other arguments, and without its notice. None removes one."""
    arguments = request.args.to_dict() | {"done": None} | changes
    query = urlencode({name: value for name, value in arguments.items() if value not in (None, "")})
    path = request.script_root + quote(request.path)
    return f"{path}?{query}" if query else path
