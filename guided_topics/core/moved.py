"""Modules that have moved stay importable by their released names, which pickles may hold."""

import json
import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType


class _Redirects(MetaPathFinder, Loader):
    def __init__(self, homes: dict[str, str]) -> None:
        self._homes = homes

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._homes else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._homes[module.__name__])


def redirect_moved_modules(package: str) -> None:
    """Follow the package's _moved.json, which maps old names to present ones."""
    table = Path(str(sys.modules[package].__file__)).with_name("_moved.json")
    moves = json.loads(table.read_bytes())
    homes = {
        f"{package}.{old}": new if new.startswith("guided_topics.") else f"{package}.{new}"
        for old, new in moves.items()
    }
    # First, or a moved package's modules would be loaded a second time under their old names.
    sys.meta_path.insert(0, _Redirects(homes))
