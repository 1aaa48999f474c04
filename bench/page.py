"""Writes the benchmarks' results into the manual's performance page, and draws its chart.

The page has a section for each module of benchmarks. A comment such as `<!-- test_text -->` opens
the part that is written from that module, which ends at the next heading.
"""

import platform
import re
import subprocess
from importlib.metadata import version
from inspect import getdoc
from pathlib import Path
from types import ModuleType

import matplotlib
from matplotlib.figure import Figure

import fastsgd
from bench import report
from fastsgd._kernels import simd

ROOT = Path(__file__).parent.parent
PAGE, CHART = ROOT / "docs" / "performance.md", ROOT / "docs" / "speed.svg"
SPEEDUP = re.compile(rf"^\| (?!{report.MEAN})[^|]* \| ([\d.]+)x \|", re.MULTILINE)


def write(module: ModuleType, results: list[report.Result]) -> None:
    """The module's docstring, which gives the method, stands above the tables."""
    name = Path(module.__file__).stem
    lines = ["", "", getdoc(module), *report.markdown(results), "", origin(name), ""]
    before, mark, after = PAGE.read_text("utf-8").partition(f"<!-- {name} -->")
    if not mark:
        raise LookupError(f"{PAGE} has no section with the comment <!-- {name} -->.")
    _, heading, rest = after.partition("\n## ")
    page = before + mark + "\n".join(lines) + heading + rest
    PAGE.write_text(page, "utf-8")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fastsgd"})
    chart(page).savefig(CHART, metadata={"Date": None})


def origin(name: str) -> str:
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=ROOT, text=True)
    edited = subprocess.call(["git", "diff", "--quiet", "HEAD", "fastsgd"], cwd=ROOT)
    return (
        f"*Measured by `bench/{name}.py` on {processor()} with the `{simd.level}` kernels. fastsgd "
        f"{fastsgd.__version__} at commit {commit.strip()}{' with edits' * edited}, "
        f"scikit-learn {version('scikit-learn')}, Python {platform.python_version()}.*"
    )


def processor() -> str:
    """A virtual machine's processor may have a vague name, so its numbers are given too."""
    facts = dict(re.findall(r"(.+?)\s*: (.+)", Path("/proc/cpuinfo").read_text()))
    if "model name" not in facts:
        return platform.machine()
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


def chart(page: str) -> Figure:
    sections = {part.partition("\n")[0]: SPEEDUP.findall(part) for part in page.split("\n## ")}
    sections = {title: [*map(float, found)] for title, found in sections.items() if found}
    figure = Figure(figsize=(8, 0.24 * len(sections) + 0.8), layout="constrained")
    axes = figure.subplots()
    for title, ratios in sections.items():
        colors = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios]
        axes.scatter(ratios, [title] * len(ratios), c=colors, alpha=0.6, linewidths=0)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("times as fast as the other library; each dot is one case")
    axes.grid(axis="x", linewidth=0.3)
    axes.invert_yaxis()
    return figure
