"""The compiled kernels, in the fastest build that this processor runs.

Callers go through ``kernels.active``. Kernels check nothing, so their callers must.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from . import _baseline

__all__: list[str] = []


def available_builds() -> list[str]:
    """The builds that can run here, slowest first."""
    has_avx2 = _baseline.supports_avx2() and find_spec(f"{__name__}._avx2") is not None
    return ["baseline", "avx2"] if has_avx2 else ["baseline"]


def _chosen_build() -> str:
    builds = available_builds()
    build = os.environ.get("GUIDED_TOPICS_KERNEL") or builds[-1]
    if build not in builds:
        raise ImportError(
            f"GUIDED_TOPICS_KERNEL is {build!r}, but this machine runs only {builds}. "
            "Name one of those, or unset the variable."
        )
    return build


if TYPE_CHECKING:
    from . import _baseline as active
else:
    active = import_module(f"{__name__}._{_chosen_build()}")
