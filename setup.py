"""Build every Cython module, and the row primitives once for each instruction set."""

import os
import platform
import re
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("fastsgd/_kernels")
INCLUDED = re.compile(
    r'(?:#include|include|extern from) "([^"]+)"|from fastsgd\._kernels\.([\w.]+) cimport'
)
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


def sources_of(path: Path, found: set[Path]) -> set[Path]:
    """The file and all that it includes, so that a changed header rebuilds only its own modules."""
    if path.is_file() and path not in found:
        found.add(path)
        for name, module in INCLUDED.findall(path.read_text(encoding="utf-8")):
            for folder in (path.parent, KERNELS):
                other = folder / (name or f"{module.replace('.', '/')}.pxd")
                sources_of(Path(os.path.normpath(other)), found)
    return found


def targets_x86() -> bool:
    """Of the build's target, which may not be this machine. A universal build is portable."""
    machines = re.findall(r"-arch +(\S+)", os.environ.get("ARCHFLAGS", ""))
    machines = machines or [sysconfig.get_platform().rpartition("-")[2]]
    return set(machines) <= {"x86_64", "amd64"}


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        language="c++",
        include_dirs=[str(KERNELS)],
        depends=sorted(str(path) for path in sources_of(source, set()) if path.suffix == ".h"),
        extra_compile_args=FLAGS + X86_LEVELS.get(source.stem, []) + SANITIZERS,
        extra_link_args=SANITIZERS,
    )


on_x86 = targets_x86()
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
