"""The compiler's flags follow the target of a build, and not the machine that makes it."""

import runpy
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("platform", "archflags", "has_avx"),
    [
        ("linux-x86_64", "", True),
        ("linux-aarch64", "", False),
        ("macosx-13.3-x86_64", "-arch arm64", False),
        ("macosx-13.3-x86_64", "-arch x86_64 -arch arm64", False),
        ("macosx-13.3-universal2", "", False),
        ("macosx-13.3-arm64", "-arch x86_64", True),
    ],
)
def test_flags_follow_the_target(monkeypatch, platform, archflags, has_avx):
    setuptools, build = pytest.importorskip("setuptools"), pytest.importorskip("Cython.Build")
    given = {}
    monkeypatch.setattr(setuptools, "setup", given.update)
    monkeypatch.setattr(build, "cythonize", lambda extensions, **_: extensions)
    monkeypatch.setattr(sysconfig, "get_platform", lambda: platform)
    monkeypatch.setenv("ARCHFLAGS", archflags)
    monkeypatch.chdir(ROOT)
    runpy.run_path("setup.py")
    flags = {flag for each in given["ext_modules"] for flag in each.extra_compile_args}
    assert any(flag.startswith("-mavx") for flag in flags) == has_avx
