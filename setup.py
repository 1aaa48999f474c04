"""Build every Cython module, and the row primitives once for each instruction set."""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("fastsgd/_kernels")
HEADERS = [str(path) for path in KERNELS.rglob("*.h")]
# No -march=native and no -ffast-math: one wheel runs on every CPU, and NaN stays detectable.
FLAGS = ["-std=c++17", "-O3", "-g0", "-fno-math-errno", "-Wno-psabi"]
FLAGS += ["-Wno-uninitialized", "-Wno-maybe-uninitialized"]  # GCC 12 flags its own intrinsics.
if platform.system() == "Darwin":
    FLAGS += ["-mmacosx-version-min=13.3"]  # The first whose libc++ has to_chars for doubles.
    FLAGS += ["-Wno-unknown-warning-option", "-Wno-unused-function"]  # For Clang.
SANITIZERS = os.environ.get("FASTSGD_SANITIZE", "").split()  # Flags, from ci/sanitized.
CHECKED = bool(SANITIZERS)
# Cython's own code for typed arrays takes longer to compile than most kernels, so they share it.
SUPPORT = Extension(
    "fastsgd._kernels.support", [str(KERNELS / "support.c")], extra_compile_args=["-O2", "-g0"]
)
X86_LEVELS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx512bw", "-mfma"],
}


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        language="c++",
        include_dirs=[str(KERNELS)],
        depends=HEADERS,
        extra_compile_args=FLAGS + X86_LEVELS.get(source.stem, []) + SANITIZERS,
        extra_link_args=SANITIZERS,
    )


on_x86 = platform.machine().lower() in ("x86_64", "amd64")
sources = [path for path in sorted(KERNELS.rglob("*.pyx")) if on_x86 or path.stem not in X86_LEVELS]

setup(
    ext_modules=cythonize(
        [*map(extension, sources), SUPPORT],
        shared_utility_qualified_name=SUPPORT.name,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": False,
            "initializedcheck": CHECKED,
            "show_performance_hints": not CHECKED,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
