#!/usr/bin/env python3
"""Puts the bugs of mutants.toml into a copy of the project, and checks that each one's test fails.

Usage: run.py [PATTERN]    runs the mutants whose names contain PATTERN, or all of them

The copy, in build-tests/mutants, is built once with every bug in it. GSV_MUTANT turns one on.
"""

import json
import os
import platform
import re
import subprocess
import sys
import tomllib
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
COPY = ROOT / "build-tests/mutants"
BUILD = COPY / "build"
BUILD_SECONDS = 900
TEST_SECONDS = 30

WEAKER = [
    ("memory_order_acquire", "memory_order_relaxed"),
    ("memory_order_release", "memory_order_relaxed"),
    ("memory_order_acq_rel", "memory_order_acquire"),
    ("memory_order_acq_rel", "memory_order_release"),
    ("memory_order_seq_cst", "memory_order_relaxed"),
    ("__ATOMIC_ACQUIRE", "__ATOMIC_RELAXED"),
    ("__ATOMIC_RELEASE", "__ATOMIC_RELAXED"),
    ("__ATOMIC_ACQ_REL", "__ATOMIC_ACQUIRE"),
    ("__ATOMIC_ACQ_REL", "__ATOMIC_RELEASE"),
    ("__ATOMIC_SEQ_CST", "__ATOMIC_RELAXED"),
    ("ck_pr_fence_acquire()", "(void)0"),
    ("ck_pr_fence_release()", "(void)0"),
]
FUNCTION = re.compile(r"^\w[^;{}()=\n]*?\b(\w+)\([^;{}]*\)\n\{", re.M)


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    span: tuple[int, int]
    new: str
    test: str  # a Meson test's name, then any arguments to use in place of its own
    says: str  # a regular expression for the output, so that it fails for the right reason

    @property
    def number(self) -> int:
        return zlib.crc32(f"{self.file} {self.span} {self.new}".encode()) // 2


def function_at(source: str, position: int) -> str:
    names: list[str] = FUNCTION.findall(source, 0, position)
    return names[-1] if names else ""


def written_mutant(file: str, name: str, place: str, new: str, test: str,
                   says: str = "FAILED|failed") -> Mutant | str:
    """Or else a complaint."""
    source = (ROOT / file).read_text() if (ROOT / file).exists() else ""
    function, _, old = place.rpartition("::")
    found = [
        match for match in re.finditer(r"\s+".join(map(re.escape, old.split())), source)
        if function in ("", function_at(source, match.start()))
    ]
    if len(found) != 1:
        return f"'{name}': {file} has {len(found)} matches for\n    {place}"
    return Mutant(f"{file}: {name}", file, found[0].span(), new, test, says)


def ordering_mutants(tests: dict[str, str]) -> Iterator[Mutant]:
    for path in sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("include/gsvheap/*.h")]):
        source, file = path.read_text(), str(path.relative_to(ROOT))
        for strong, weak in WEAKER:
            for match in re.finditer(re.escape(strong), source):
                function = function_at(source, match.start())
                line = source.count("\n", 0, match.start()) + 1
                change = re.sub("memory_order_|__ATOMIC_|ck_pr_", "", f"{strong} to {weak}").lower()
                engine = "explore-rolling" if path.parent.name == "rcu" else "explore"
                yield Mutant(f"{file}:{line} {function}: {change}", file, match.span(), weak,
                             f"{engine} {tests.get(function, '*')}", "FAILED")


def all_mutants() -> list[Mutant]:
    table = tomllib.loads((HERE / "mutants.toml").read_text())
    orderings = list(ordering_mutants(table.pop("orderings")))
    both_engines = table.pop("also_under_relacy")
    under_relacy = [
        replace(mutant, test=mutant.test.replace("explore", "relacy"))
        for mutant in orderings if mutant.file in both_engines
    ]
    written = [
        written_mutant(file, name, *entry)
        for file, entries in table.items() for name, entry in entries.items()
        if platform.machine() == "x86_64" or not entry[2].startswith("freeze")
    ]
    if complaints := [each for each in written if isinstance(each, str)]:
        sys.exit("\n".join([f"Update these in {HERE / 'mutants.toml'}:", *complaints]))
    return [each for each in written if isinstance(each, Mutant)] + orderings + under_relacy


def with_switches(source: str, mutants: list[Mutant]) -> str:
    """Only inserts, so one mutant's span may lie within another's."""
    insertions: set[tuple[int, int, str]] = set()
    for mutant in mutants:
        start, end = mutant.span
        switch = f"gsv_mutant == {mutant.number}"
        if source[end - 1] == ";":
            insertions.add((start, -end, f"if ({switch}) {{ {mutant.new} }} else "))
        else:
            insertions.add((start, -end, f"({switch} ? ({mutant.new}) : ("))
            insertions.add((end, -len(source) - mutant.number, "))"))
    for position, _, text in sorted(insertions, reverse=True):
        source = source[:position] + text + source[position:]
    return source


def run(command: list[str], directory: Path, seconds: int = BUILD_SECONDS,
        environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["timeout", "--verbose", str(seconds), *command], cwd=directory,
        env={**os.environ, "GSV_TEST_LONG": "0", **(environment or {})},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False)


def require(result: subprocess.CompletedProcess[str], complaint: str) -> None:
    if result.returncode != 0:
        sys.exit(f"{result.stdout}\n{complaint}")


def copy_project(mutants: list[Mutant]) -> None:
    """Leaves alone what has not changed, so that a second run builds little."""
    folders = [ROOT.glob(f"{name}/**/*") for name in ("include", "src", "tests", "stress", "docs")]
    for path in (path for folder in (ROOT.iterdir(), *folders) for path in folder):
        if not path.is_file() or path.name == ".git":
            continue
        file = str(path.relative_to(ROOT))
        own = [mutant for mutant in mutants if mutant.file == file]
        content = with_switches(path.read_text(), own).encode() if own else path.read_bytes()
        if not (COPY / file).exists() or (COPY / file).read_bytes() != content:
            (COPY / file).parent.mkdir(parents=True, exist_ok=True)
            (COPY / file).write_bytes(content)
            (COPY / file).chmod(path.stat().st_mode)


class Build:
    def __init__(self, tests: list[str]) -> None:
        switch = f"-include {COPY / 'tests/mutants/switch.h'}"
        options = ["-Dtests=true", "-Dstress=disabled", "-Doptimization=1", "-Ddebug=false",
                   "-Dwarning_level=0", f"-Dc_args=-w {switch}", f"-Dcpp_args=-w {switch}"]
        configure = ["ninja", "-C", "build", "build.ninja"] if (BUILD / "build.ninja").exists() \
            else ["meson", "setup", "build", *options]
        require(run(configure, COPY), "Cannot configure the copy")
        info = BUILD / "meson-info"
        self.tests = {
            test["name"]: test for test in json.loads((info / "intro-tests.json").read_text())
        }
        outputs = {
            target["id"]: os.path.relpath(target["filename"][0], BUILD)
            for target in json.loads((info / "intro-targets.json").read_text())
        }
        names = {test.split()[0] for test in tests}
        if unknown := names - self.tests.keys():
            sys.exit(f"There is no test named {', '.join(unknown)}")
        targets = [outputs[target] for name in names for target in self.tests[name]["depends"]]
        require(run(["ninja", "--quiet", *targets], BUILD), "The mutants do not compile")

    def test(self, test: str, number: int = 0) -> subprocess.CompletedProcess[str]:
        name, *arguments = test.split()
        program, *usual = self.tests[name]["cmd"]
        return run([program, *(arguments or usual)], BUILD, TEST_SECONDS,
                   {**self.tests[name]["env"], "GSV_MUTANT": str(number)})

    def catches(self, mutant: Mutant) -> bool:
        result = self.test(mutant.test, mutant.number)
        verdict, switch = "caught", f"GSV_MUTANT={mutant.number}"
        replay = re.search(r"^(FAILED .*\nreplay: (.*))$", result.stdout, re.M)
        if result.returncode == 0:
            verdict = "SURVIVED"
        elif not re.search(mutant.says, result.stdout):
            verdict = f"{result.stdout[-2000:]}\nFAILED WITHOUT SAYING '{mutant.says}'"
        elif replay and replay[1] not in run(["env", switch, *replay[2].split()], BUILD).stdout:
            verdict = f"{result.stdout}\nDOES NOT REPLAY"
        print(f"{verdict} {mutant.name} ({switch} {mutant.test})\n", end="", flush=True)
        return verdict == "caught"


def main() -> int:
    pattern = " ".join(sys.argv[1:])
    mutants = all_mutants()
    chosen = [mutant for mutant in mutants if pattern in mutant.name]
    if not chosen:
        sys.exit(f"No mutant's name contains '{pattern}'\n\n{__doc__}")
    copy_project(mutants)
    tests = sorted({mutant.test for mutant in chosen})
    build = Build(tests)
    if os.environ.get("GSV_TEST_LONG") != "1":  # the interleaving suite runs these
        tests = [test for test in tests if not test.startswith(("explore", "relacy"))]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for test, result in zip(tests, threads.map(build.test, tests)):
            require(result, f"'{test}' fails with no mutant turned on")
        caught = sum(threads.map(build.catches, chosen))
    print(f"{caught} of {len(chosen)} mutants caught")
    return caught != len(chosen)


if __name__ == "__main__":
    sys.exit(main())
