"""Resident memory of a piece of code, in a process of its own. Linux only."""

import subprocess
import sys

# Not getrusage, whose peak starts at that of the parent process.
_PROGRAM = """
import re, sys
def resident(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
{setup}
before = resident("VmRSS")
{statement}
print(before, resident("VmHWM"))
"""


def resident_bytes(setup: str, statement: str, *arguments: object) -> tuple[int, int]:
    """The size after `setup`, and the peak after `statement`. `arguments` are in sys.argv[1:]."""
    program = _PROGRAM.format(setup=setup, statement=statement)
    command = [sys.executable, "-c", program, *map(str, arguments)]
    before, peak = subprocess.check_output(command).split()[-2:]
    return int(before), int(peak)
