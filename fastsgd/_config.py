"""What this installation runs on."""

import platform
from importlib.metadata import version

from fastsgd import __version__
from fastsgd._kernels import simd
from fastsgd.core.threads import thread_count


def show_config() -> None:
    """Print the versions, the platform and the SIMD level in use.

    Examples
    --------
    >>> show_config()  # doctest: +ELLIPSIS
    fastsgd ...
    """
    print(f"fastsgd {__version__} on Python {platform.python_version()}, {platform.platform()}")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")))
    print(f"SIMD level: {simd.level} (available: {', '.join(simd.supported_levels())})")
    print(f"Cores: {thread_count(-1)}")
