#!/usr/bin/env python3
"""Puts each bug of mutants.toml into a copy of the project, and checks that its test fails.

Usage: run.py [PATTERN]    runs the mutants whose names contain PATTERN, or all of them
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TEST_SECONDS = 600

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
    source: str  # of the whole file, with the bug
    test: str  # a Meson test's name, then any arguments to use in place of its own
    says: str  # a regular expression for the output, so that it fails for the right reason


def written_mutant(entry: dict[str, str]) -> Mutant:
    """`old` must occur once, in the function `within` if given. Any white space matches any."""
    source = (ROOT / entry["file"]).read_text()
    old = r"\s+".join(map(re.escape, entry["old"].split()))
    found = [
        match for match in re.finditer(old, source)
        if entry.get("within") in (None, function_at(source, match.start()))
    ]
    if len(found) != 1:
        sys.exit(f"'{entry['name']}' no longer applies: {entry['file']} has {len(found)} matches"
                 f" for\n    {entry['old']}\nUpdate it in {HERE / 'mutants.toml'}")
    mutated = source[:found[0].start()] + entry["new"] + source[found[0].end():]
    return Mutant(entry["name"], entry["file"], mutated, entry["test"], entry["says"])


def function_at(source: str, position: int) -> str:
    names: list[str] = FUNCTION.findall(source, 0, position)
    return names[-1] if names else ""


def ordering_mutants(scenarios: dict[str, str]) -> Iterator[Mutant]:
    for path in sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("include/gsvheap/*.h")]):
        source = path.read_text()
        for strong, weak in WEAKER:
            for match in re.finditer(re.escape(strong), source):
                function = function_at(source, match.start())
                line = source.count("\n", 0, match.start()) + 1
                change = re.sub("memory_order_|__ATOMIC_|ck_pr_", "", f"{strong} to {weak}").lower()
                yield Mutant(
                    name=f"{path.name}:{line} {function}: {change}",
                    file=str(path.relative_to(ROOT)),
                    source=source[:match.start()] + weak + source[match.end():],
                    test="explore-rolling *" if path.parent.name == "rcu"
                    else "explore " + scenarios.get(function, "*"),
                    says="data race",
                )


def all_mutants() -> list[Mutant]:
    table = tomllib.loads((HERE / "mutants.toml").read_text())
    orderings = list(ordering_mutants(table["orderings"]))
    under_relacy = [
        replace(mutant, name=mutant.name + " (Relacy)",
                test=mutant.test.replace("explore", "relacy"),
                says="data race|a check failed")  # a stale value may do its harm first
        for mutant in orderings if mutant.test.startswith("explore")
        if os.environ.get("GSV_TEST_LONG") == "1" or mutant.file in table["also_under_relacy"]
    ]
    written = [
        written_mutant(entry) for entry in table["mutant"]
        if entry.get("only_on") in (None, platform.machine())
    ]
    return written + orderings + under_relacy


def run(command: list[str], directory: Path,
        environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=directory, env={**os.environ, "GSV_TEST_LONG": "0", **(environment or {})},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
        timeout=TEST_SECONDS, check=False)


def require(result: subprocess.CompletedProcess[str], complaint: str) -> None:
    if result.returncode != 0:
        sys.exit(f"{result.stdout}\n{complaint}")


class Copy:
    """The project and a build of it, in which Ninja compiles only what a mutant changes."""

    def __init__(self, directory: Path) -> None:
        self.root = directory
        self.build = directory / "build"
        self.replayed: set[str] = set()
        for name in ("include", "src", "tests", "stress", "docs"):
            shutil.copytree(ROOT / name, directory / name)
        for path in ROOT.iterdir():
            if path.is_file():
                shutil.copy(path, directory)
        options = ["-Dtests=true", "-Doptimization=1", "-Ddebug=false", "-Dwarning_level=0"]
        require(run(["meson", "setup", "build", *options], directory), "Cannot configure the copy")
        info = self.build / "meson-info"
        self.tests = {
            test["name"]: test for test in json.loads((info / "intro-tests.json").read_text())
        }
        self.outputs = {
            target["id"]: os.path.relpath(target["filename"][0], self.build)
            for target in json.loads((info / "intro-targets.json").read_text())
        }

    def compile(self, tests: list[str], what: str) -> None:
        names = {test.split()[0] for test in tests}
        if unknown := names - self.tests.keys():
            sys.exit(f"There is no test named {', '.join(unknown)}")
        targets = [self.outputs[target] for name in names for target in self.tests[name]["depends"]]
        require(run(["ninja", *targets], self.build), f"{what} does not compile")

    def test(self, test: str) -> subprocess.CompletedProcess[str]:
        name, *arguments = test.split()
        program, *usual = self.tests[name]["cmd"]
        return run([program, *(arguments or usual)], self.build, self.tests[name]["env"])

    def check_replay(self, output: str) -> None:
        """Each engine's first failure must recur from the command that it prints."""
        match = re.search(r"^(FAILED .*\nreplay: (\S+ (\S+) .*))$", output, re.M)
        if match and match[3] not in self.replayed:
            self.replayed.add(match[3])
            if match[1] not in run(["env", *match[2].split()], self.build).stdout:
                sys.exit(f"{output}\nThat does not replay")

    def catches(self, mutant: Mutant) -> bool:
        path = self.root / mutant.file
        original = path.read_text()
        path.write_text(mutant.source)
        self.compile([mutant.test], f"'{mutant.name}'")
        result = self.test(mutant.test)
        self.check_replay(result.stdout)
        path.write_text(original)
        caught = result.returncode != 0 and bool(re.search(mutant.says, result.stdout))
        print(f"{'caught  ' if caught else 'SURVIVED'} {mutant.name:<68} {mutant.test}", flush=True)
        if result.returncode != 0 and not caught:
            print(f"It failed, but without saying '{mutant.says}':\n{result.stdout}")
        return caught


def main() -> int:
    pattern = " ".join(sys.argv[1:])
    mutants = [mutant for mutant in all_mutants() if pattern in mutant.name]
    if not mutants:
        sys.exit(f"No mutant's name contains '{pattern}'\n\n{__doc__}")
    tests = sorted({mutant.test for mutant in mutants})
    with tempfile.TemporaryDirectory(prefix="gsv-mutants-") as directory:
        copy = Copy(Path(directory).resolve())
        copy.compile(tests, "The unchanged copy")
        for test in tests:
            require(copy.test(test), f"'{test}' fails on the unchanged copy")
        caught = sum(map(copy.catches, sorted(mutants, key=lambda mutant: mutant.file)))
    print(f"{caught} of {len(mutants)} mutants caught")
    return caught != len(mutants)


if __name__ == "__main__":
    sys.exit(main())
