"""Compile one kernel source once for each instruction set."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

MSVC = sys.platform == "win32"
X86_64 = sysconfig.get_platform().endswith(("x86_64", "amd64"))

# Without fused multiply-adds, every build rounds alike and so gives the same bits.
COMMON_FLAGS = ["/O2", "/fp:precise"] if MSVC else ["-O3", "-g0", "-ffp-contract=off"]
# The sampler's speed rests on constants reaching the functions that it marks as inline.
ALWAYS_INLINE = "__forceinline" if MSVC else "inline __attribute__((always_inline))"
BUILDS = {"baseline": []}
if X86_64:
    BUILDS["avx2"] = ["/arch:AVX2"] if MSVC else ["-mavx2"]

# `make sanitize` sets this. Python's own flags would let signed overflow pass unreported.
CHECKED = bool(os.environ.get("GUIDED_TOPICS_SANITIZE"))
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow"] if CHECKED else []
CHECK_FLAGS = ["-O1", "-g1", "-fno-wrapv", "-fno-sanitize-recover=all"] if CHECKED else []

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "wraparound": False,
    "initializedcheck": CHECKED,
    "cdivision": True,
    "show_performance_hints": not CHECKED,
}


def kernel_module(build: str, flags: list[str]) -> Extension:
    extension = Extension(
        f"guided_topics.kernels._{build}",
        ["cython_ext/kernels.pyx"],
        include_dirs=["cython_ext/simd"],
        depends=[path.as_posix() for path in Path("cython_ext").rglob("*.h")],
        define_macros=[] if CHECKED else [("CYTHON_INLINE", ALWAYS_INLINE)],
        extra_compile_args=COMMON_FLAGS + flags + CHECK_FLAGS + SANITIZERS,
        extra_link_args=SANITIZERS,
    )
    folder = f"build/sanitize/{build}" if CHECKED else f"build/{build}"
    declarations = ["cython_ext/simd", "cython_ext/shared"]
    return cythonize(
        extension, build_dir=folder, include_path=declarations, compiler_directives=DIRECTIVES
    )[0]


setup(
    ext_modules=[kernel_module(build, flags) for build, flags in BUILDS.items()],
    options={"build_ext": {"parallel": len(BUILDS)}},
)
