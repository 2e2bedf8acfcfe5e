"""Writes results as Markdown, as JSON and as a chart."""

from __future__ import annotations

import json
import os
import platform
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Optional

from build import BENCH, run
from model import KIB, Result, Score

# By the group's heading.
Results = dict[str, list[Result]]

COLUMNS = ("Row", "Work", "Unit", "gsvheap", "Best peer", "Its figure", "Goal's peer", "Floor",
           "Other peers", "Peer ÷ gsvheap", "gsvheap ÷ floor", "Instructions", "Goal", "Verdict")
LEGEND = """\
Times are per allocation, or per step named, on each busy core; less is better. Each figure is a
median over new processes, ± half the distance between its quartiles. A peer's block size is given
where one beat its default. A tie is a worse median whose quartiles overlap the peer's. Instructions
are per allocation under callgrind, with the loop's own and without the kernel's, in the order of
the figures: gsvheap, the best peer, the goal's peer if it names one, and the floor."""


def describe_processor() -> str:
    """A virtual machine may give a name as vague as "AMD EPYC", which the numbers make exact."""
    lines = run("lscpu", env={**os.environ, "LC_ALL": "C"}).splitlines()
    facts = {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}
    details = [f"{name} {facts[name]}" for name in ("CPU family", "Model", "L2 cache", "L3 cache")
               if name in facts]
    return ", ".join([facts.get("Model name", platform.machine()), *details])


def describe_machine(compiler: str) -> dict[str, str]:
    huge_pages = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    return {
        "processor": describe_processor(),
        "cores": str(len(os.sched_getaffinity(0))),
        "kernel": platform.release(),
        "C library": " ".join(platform.libc_ver()),
        "compiler": run(compiler, "--version").splitlines()[0],
        "huge pages": (huge_pages.read_text().partition("[")[2].partition("]")[0]
                       if huge_pages.exists() else "none"),
        "load before the run": f"{os.getloadavg()[0]:.1f}",
    }


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def figure(score: Optional[Score]) -> str:
    if not score:
        return ""
    return number(score.median) + (f" ±{abs(score.spread):.0%}" if len(score.values) > 1 else "")


def ratio(value: Optional[float]) -> str:
    return "" if value is None else f"{value:.2f}"


def full_name(score: Optional[Score]) -> str:
    if not score:
        return ""
    block = score.allocator.block
    return score.allocator.name + (f" ({block // KIB:,} KiB)" if block else "")


def cells(result: Result) -> list[str]:
    row, verdict = result.row, result.verdict
    subject, best, named, floor = shown = result.shown()
    instructions = [score.instructions for score in shown if score and row.counted]
    others = [f"{full_name(peer)} {figure(peer)}" for peer in result.peers[1:] if row.metric.steady]
    return [row.name, row.title, row.metric.unit, figure(subject), full_name(best), figure(best),
            figure(named), figure(floor), ", ".join(others),
            ratio(result.lead), ratio(result.against(floor)),
            " / ".join(f"{count:.1f}" for count in instructions if count), row.goal.text, verdict]


def table(results: list[Result]) -> str:
    """Padded, to be read in a terminal too, and without the columns that no row uses."""
    columns = [column for column in zip(COLUMNS, *map(cells, results)) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    lines = [[cell.ljust(width) for cell, width in zip(line, widths)] for line in zip(*columns)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def summary(results: list[Result]) -> str:
    verdicts = Counter(result.verdict for result in results if result.verdict)
    absent = {name for result in results for name, why in result.missing.items() if why == "absent"}
    lines = [f"{result.row.name}: {name} {why}"
             for result in results for name, why in result.missing.items() if why != "absent"]
    if absent:
        lines.append(f"Absent: {', '.join(sorted(absent))}.")
    if verdicts:
        lines.append(f"Goals: {', '.join(f'{n} {word}' for word, n in verdicts.most_common())}.")
    return "\n\n".join(lines)


def markdown(results: Results, conditions: dict[str, str]) -> str:
    return "\n\n".join([
        "# Benchmark results",
        "\n".join(f"- {name}: {value}" for name, value in conditions.items()),
        LEGEND,
        *(f"## {heading}\n\n{table(group)}" for heading, group in results.items()),
        summary([result for group in results.values() for result in group]),
    ]) + "\n"


def score_record(score: Optional[Score]) -> Optional[dict[str, object]]:
    if not score:
        return None
    return {
        "name": score.allocator.name, "block": score.allocator.block,
        "setting": score.allocator.setting, "median": score.median, "quartiles": score.quartiles,
        "values": score.values, "instructions": score.instructions,
        "printed": {name: score.median_of(name) for name in score.samples[0]},
    }


def as_json(results: Results, conditions: dict[str, str]) -> str:
    rows = [
        {
            "row": result.row.name, "group": heading, "work": result.row.title,
            "job": asdict(result.row.job), "unit": result.row.metric.unit,
            "goal": result.row.goal.text, "verdict": result.verdict,
            "peer_over_gsvheap": result.lead, "gsvheap_over_floor": result.against(result.floor),
            "gsvheap": score_record(result.subject), "floor": score_record(result.floor),
            "peers": [score_record(peer) for peer in result.peers], "missing": result.missing,
        }
        for heading, group in results.items() for result in group
    ]
    return json.dumps({"conditions": conditions, "rows": rows}, indent=1) + "\n"


def draw(results: list[Result], chart: Path) -> None:
    """Bars of each row's figures, as shares of its best peer's."""
    chart.unlink(missing_ok=True)
    lines = [
        "\t".join(map(str, (
            result.row.title, result.against(peer), f"{number(ours.median)} {unit}",
            f"{peer.allocator.name}, {number(peer.median)}",
            result.floor.median / peer.median if result.floor else "NaN",
        )))
        for result in results
        if (ours := result.subject) and (peer := result.best()) and peer.median > 0
        and (unit := result.row.metric.unit)
    ]
    if lines:
        data = chart.with_suffix(".tsv")
        data.write_text("\n".join(lines) + "\n")
        run("gnuplot", "-c", BENCH / "chart.gp", data, chart)
