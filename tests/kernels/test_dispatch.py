import os
import subprocess
import sys

import pytest

from fastsgd._kernels import simd


def show_config(level):
    command = [sys.executable, "-c", "import fastsgd; fastsgd.show_config()"]
    environment = os.environ | {"FASTSGD_ISA": level}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("level", simd.supported_levels())
def test_the_variable_forces_a_level(level):
    assert f"SIMD level: {level} " in show_config(level).stdout


def test_an_unknown_level_is_refused():
    assert "FASTSGD_ISA='sse9' is not available" in show_config("sse9").stderr
