"""Benchmarks gsvheap against its peers, and writes results.md, results.json and chart.svg."""

from __future__ import annotations

import argparse
import math
import sys
import time
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Callable, Iterable

import build
import report
from measure import Runner
from model import Job, Row
from rows import GROUPS


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def above_zero(text: str) -> float:
        try:
            if 0 < kind(text) < math.inf:
                return kind(text)
        except ValueError:
            pass
        whole = "whole " if kind is int else ""
        raise argparse.ArgumentTypeError(f"needs a {whole}number above zero, not '{text}'")

    return above_zero


def patterns(text: str) -> list[str]:
    parts = [part.strip().lower() for part in text.split(",")]
    return ["*" if part == "all" else part for part in parts]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stress/bench/run", description=__doc__,
        epilog=f"Groups: {', '.join(group.name for group in GROUPS)}.")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", type=patterns,
        help="a row, a group, or a pattern such as 'shared-*' (default: everything)")
    add("--list", action="store_true", help="name the selected rows and stop")
    steps = parser.add_mutually_exclusive_group().add_argument
    steps("--build-only", action="store_true", help="build what the rows need and stop")
    steps("--no-build", action="store_true", help="run the programs as they were last built")
    add("--no-callgrind", action="store_true", help="do not count the headline's instructions")
    add("--compiler", choices=build.COMPILERS, default="gcc", help="of everything (default: gcc)")
    add("--allocators", type=patterns, metavar="A,B",
        help="only these peers, such as 'APR,pmr*', or 'none'; gsvheap and the floor always run")
    add("--rounds", type=positive(int), default=7, metavar="N",
        help="processes for each figure (default: 7)")
    add("--stretch", type=positive(float), default=1.0, metavar="X",
        help="make each process measure X times as long")
    add("--seed", type=positive(int), default=1, metavar="N", help="of the sizes and the order")
    add("--peers", type=Path, metavar="PREFIX",
        help="a conda-forge prefix with mimalloc, libprotobuf and folly (default: make one)")
    add("--build", type=Path, default=build.ROOT / "build-bench", metavar="DIR",
        help="where to build (default: build-bench)")
    add("--output", type=Path, metavar="DIR", help="where to write (default: where it builds)")
    add("--verbose", action="store_true", help="print each command, to profile it for instance")
    return parser


def check_patterns(kind: str, wanted: list[str], known: Iterable[str]) -> None:
    names = [name.lower() for name in known]
    for pattern in wanted:
        if not any(fnmatch(name, pattern) for name in names):
            hint = "--list names them" if kind == "row" else f"they are {', '.join(sorted(names))}"
            sys.exit(f"bench: no {kind} matches '{pattern}'; {hint}")


def matches(name: str, wanted: list[str]) -> bool:
    return any(fnmatch(name.lower(), pattern) for pattern in wanted)


def select(wanted_rows: list[str], wanted_peers: list[str]) -> dict[str, list[Row]]:
    """The chosen rows with the chosen peers, by their group's heading."""
    every_row = [row for group in GROUPS for row in group.rows]
    check_patterns("row", wanted_rows, [each.name for each in GROUPS] + [r.name for r in every_row])
    check_patterns("peer", wanted_peers,
                   {"none", *(peer.name for row in every_row for peer in row.peers)})
    chosen = {
        group.heading: [
            replace(row, peers=tuple(p for p in row.peers if matches(p.name, wanted_peers)))
            for row in group.rows
            if matches(row.name, wanted_rows) or matches(group.name, wanted_rows)
        ]
        for group in GROUPS
    }
    return {heading: rows for heading, rows in chosen.items() if rows}


def by_job(rows: list[Row]) -> dict[Job, list[Row]]:
    jobs: dict[Job, list[Row]] = {}
    for row in rows:
        jobs.setdefault(row.job, []).append(row)
    return jobs


def get_programs(rows: list[Row], options: argparse.Namespace) -> dict[str, Path]:
    wanted = {allocator.program for row in rows for allocator in row.always_run() + row.rivals()}
    top = options.build.resolve()
    if options.peers and not (options.peers / "lib").is_dir():
        sys.exit(f"bench: --peers: {options.peers} has no lib directory")
    if not options.no_build:
        build.install_packages()
        prefix = build.conda_prefix((options.peers or top / "peers").resolve())
        build.build(top / options.compiler, options.compiler, prefix, wanted)
    programs = build.find_programs(top / options.compiler, wanted)
    if unbuilt := [name for name, path in programs.items() if not path.exists()]:
        sys.exit(f"bench: not built yet: {', '.join(unbuilt)}")
    return programs


def measure(runner: Runner, jobs: dict[Job, list[Row]], counting: bool) -> bool:
    """Returns False if it was interrupted."""
    live = sys.stderr.isatty() and not runner.verbose
    start = time.monotonic()

    def show_round(number: int) -> None:
        line = f"[{done}/{len(jobs)}, {time.monotonic() - start:.0f} s] {rows[0].name}"
        if live:
            print(f"\r\033[K{line}: round {number} of {runner.rounds}", end="", file=sys.stderr)
        elif number == 1:
            print(line, file=sys.stderr)
        sys.stderr.flush()

    try:
        for done, rows in enumerate(jobs.values(), 1):
            runner.race(rows, show_round)
            if counting:
                runner.count(rows)
        return True
    except KeyboardInterrupt:
        return False
    finally:
        print("\r\033[K" if live else "", end="", file=sys.stderr)


def main() -> int:
    options = make_parser().parse_intermixed_args()
    chosen = select(sum(options.rows, []) or ["*"], options.allocators or ["*"])
    rows = [row for group in chosen.values() for row in group]
    if options.list:
        print("\n".join(f"{row.name:32}{row.title}" for row in rows))
        return 0

    conditions = report.describe_machine(build.COMPILERS[options.compiler]["CC"])
    conditions.update(rounds=str(options.rounds), seed=str(options.seed))
    programs = get_programs(rows, options)
    if options.build_only:
        return 0

    output = options.output or options.build
    output.mkdir(parents=True, exist_ok=True)
    runner = Runner(programs, options.rounds, options.stretch, options.seed, options.verbose)
    finished = measure(runner, by_job(rows), not options.no_callgrind)

    results = {heading: [runner.result(row) for row in group] for heading, group in chosen.items()}
    text = report.markdown(results, conditions)
    (output / "results.md").write_text(text)
    (output / "results.json").write_text(report.as_json(results, conditions))
    report.draw(next(iter(results.values())), output / "chart.svg")
    print(text)
    print(f"The results are in {output}", file=sys.stderr)
    failed = any(why != "absent" for why in runner.missing.values())
    return int(failed) if finished else 130


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
