"""Draws speed.svg from the tables of performance.md, where a speed-up is written like 2.5x."""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parent


def speedups(page: str) -> dict[str, list[float]]:
    found = {}
    for section in re.split(r"^##+ ", page, flags=re.MULTILINE)[1:]:
        title, *lines = section.splitlines()
        tables = " ".join(line for line in lines if line.startswith("|"))
        if ratios := re.findall(r"\b(\d+\.?\d*)x\b", tables):
            found[title] = [float(ratio) for ratio in ratios]
    return found


def draw(sections: dict[str, list[float]]) -> Figure:
    figure = Figure(figsize=(8, 0.32 * len(sections) + 0.8), layout="constrained")
    axes = figure.subplots()
    for title, ratios in sections.items():
        colors = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios]
        axes.scatter(ratios, [title] * len(ratios), c=colors, alpha=0.6, linewidths=0)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_xlabel("times faster than the peer; each dot is a case")
    axes.grid(axis="x", linewidth=0.3)
    axes.invert_yaxis()
    return figure


if __name__ == "__main__":
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fastsgd"})
    chart = draw(speedups((DOCS / "performance.md").read_text(encoding="utf-8")))
    chart.savefig(DOCS / "speed.svg", metadata={"Date": None})
