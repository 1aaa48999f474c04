"""The results table and chart."""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean


@dataclass
class Result:
    group: str  # A target; its cases are listed together.
    case: str
    speedup: float | None  # The peer's time over ours.
    note: str  # The times, and the quality reached.


def grouped(results: list[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.group, []).append(result)
    return groups


def table(results: list[Result]) -> list[str]:
    lines = []
    for group, members in grouped(results).items():
        lines += ["", group]
        for member in members:
            speedup = "" if member.speedup is None else f"{member.speedup:.2f}x"
            lines.append(f"  {member.case:<34}{speedup:>8}  {member.note}")
        if len(ratios := [member.speedup for member in members if member.speedup]) > 1:
            lines.append(f"  {'geometric mean':<34}{geometric_mean(ratios):>7.2f}x")
    return lines


def draw(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    groups = grouped([result for result in results if result.speedup])
    sizes = [len(members) + 1 for members in groups.values()]
    figure = Figure(figsize=(9, 0.22 * sum(sizes) + 0.5 * len(sizes) + 0.6), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False, height_ratios=sizes)[:, 0]
    for panel, (group, members) in zip(panels, groups.items(), strict=True):
        bars = panel.barh([m.case for m in members], [m.speedup for m in members])
        panel.bar_label(bars, fmt="%.1fx", padding=3, fontsize=8)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_title(group, loc="left", fontsize=9)
        panel.tick_params(labelsize=8)
        panel.margins(x=0.08)
        panel.invert_yaxis()
    panels[-1].set_xlabel("times faster than the peer")
    figure.savefig(path, dpi=120)
