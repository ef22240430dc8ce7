"""Names load on first use, so that a command's help waits for no heavy library."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def lazy_names(
    package: str, modules: dict[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Make a package's `__getattr__` and `__dir__`, given the relative module of each name."""
    loaded = vars(sys.modules[package])

    def load(name: str) -> Any:
        if name in modules:
            loaded[name] = getattr(import_module(modules[name], package), name)
            return loaded[name]
        if name.isidentifier() and not name.startswith("_") and find_spec(f".{name}", package):
            return import_module(f".{name}", package)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load, lambda: sorted({*loaded, *modules})
