"""How the packages' names and modules are found.

Names load on first use, so that a command's help waits for no heavy library. Modules that have
moved stay importable by their released names, which pickles may hold.
"""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any


def lazy_names(
    package: str, homes: dict[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`. `homes` gives each name's relative module."""
    loaded = vars(sys.modules[package])

    def load(name: str) -> Any:
        if name in homes:
            loaded[name] = getattr(import_module(homes[name], package), name)
            return loaded[name]
        if name.isidentifier() and not name.startswith("_") and find_spec(f".{name}", package):
            return import_module(f".{name}", package)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load, lambda: sorted({*loaded, *homes})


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
