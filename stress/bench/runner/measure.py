"""Runs the programs: a new process for every sample, with the allocators taking turns."""

from __future__ import annotations

import mmap
import os
import random
import re
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Callable, Iterable

from allocators import Allocator
from model import Job, Result, Row, Sample, Score

# A rival sits a round out while its best sample is this many times the best rival's median, so that
# the time goes to those that might be the fastest. The margin narrows as the samples add up.
MARGINS = {1: 3.0, 2: 1.7, 3: 1.4}
LAST_MARGIN = 1.15
PATIENCE = 120  # seconds
CALLGRIND = ["valgrind", "--tool=callgrind", "--instr-atstart=no", "--callgrind-out-file=/dev/null"]
COUNTED_OPERATIONS = 100_000


class Missing(Exception):
    """Why an allocator gave no sample."""


def wake_memory(size: int) -> None:
    """Touches this much memory and frees it, for the next process to get. A virtual machine hands
    idle memory back to its host, and the first use after that is up to 50 times slower."""
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory, suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[::mmap.PAGESIZE] = bytes(len(range(0, size, mmap.PAGESIZE)))


def side_by_side(work: Callable[[Allocator], None], allocators: Iterable[Allocator]) -> None:
    """For counts and sizes, which other processes do not disturb."""
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 4)) as pool:
        list(pool.map(work, allocators))


@dataclass
class Runner:
    programs: dict[str, Path]
    rounds: int
    stretch: float
    seed: int
    verbose: bool
    samples: dict[tuple[Job, Allocator], list[Sample]] = field(default_factory=dict)
    missing: dict[tuple[Job, Allocator], str] = field(default_factory=dict)
    verified: set[tuple[str, str]] = field(default_factory=set)
    instructions: dict[tuple[Job, Allocator], float] = field(default_factory=dict)

    def sample(self, job: Job, allocator: Allocator, cycles: int = 0) -> Sample:
        """Times the job, or has callgrind count the instructions of so many cycles."""
        program = self.programs.get(allocator.program)
        if not program:
            raise Missing("absent")
        options = {**asdict(job), "seconds": job.seconds * self.stretch, "cycles": cycles,
                   "seed": self.seed, "block": allocator.block, "setting": allocator.setting}
        command = [*(CALLGRIND if cycles else []), str(program), str(options.pop("workload"))]
        command += [f"--{name}={value}" for name, value in options.items() if value]
        if self.verbose:
            print(f"LD_PRELOAD={allocator.preload} {shlex.join(command)}", file=sys.stderr)
        try:
            done = subprocess.run(command, env={**os.environ, "LD_PRELOAD": allocator.preload},
                                  text=True, capture_output=True, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            raise Missing(f"failed: no result after {PATIENCE} seconds") from None
        if "cannot be preloaded" in done.stderr:
            raise Missing("absent")
        if done.returncode:
            killed = signal.strsignal(-done.returncode) if done.returncode < 0 else ""
            raise Missing(f"failed: {killed or done.stderr.strip()[-200:]}")
        counts = re.findall(r"(Collected) : (\d+)", done.stderr)
        return {name: float(value)
                for name, value in [*map(str.split, done.stdout.splitlines()), *counts]}

    def verify(self, job: Job, allocator: Allocator) -> None:
        """Checks, once, that an adapter's objects are aligned and do not overlap."""
        key = (allocator.program, allocator.preload)
        if key not in self.verified and allocator.adapter:
            shareable = job.threads > 1 and job.workload != "lifetime"
            self.sample(Job("verify", 5000, 2 if shareable else 1), allocator)
            self.verified.add(key)

    def take(self, job: Job, allocator: Allocator, timed: bool) -> None:
        try:
            self.verify(job, allocator)
            if timed and job.workload in ("fresh", "lists"):
                wake_memory(job.volume * 5 // 4)
            sample = self.sample(job, allocator)
            self.samples.setdefault((job, allocator), []).append(sample)
        except Missing as why:
            self.missing[job, allocator] = str(why)

    def scores(self, row: Row, allocators: list[Allocator]) -> list[Score]:
        """Of those that have run without fail, the best first."""
        scores = [
            Score(allocator, [row.metric.of(row.job, sample) for sample in samples], samples,
                  self.instructions.get((row.job, allocator)))
            for allocator in allocators
            if (samples := self.samples.get((row.job, allocator)))
            and (row.job, allocator) not in self.missing
        ]
        return sorted(scores, key=lambda score: score.median)

    def still_racing(self, row: Row, rounds_done: int) -> list[Allocator]:
        if row.metric.steady and rounds_done:
            return []
        if not rounds_done:
            return row.always_run() + row.rivals()
        racing = row.always_run()
        for name in ("", row.goal.peer):
            scores = self.scores(row, [r for r in row.rivals() if r.name.startswith(name)])
            margin = MARGINS.get(rounds_done, LAST_MARGIN)
            racing += [each.allocator for each in scores
                       if min(each.values) <= abs(scores[0].median) * margin]
        return racing

    def race(self, rows: list[Row], show_round: Callable[[int], None]) -> None:
        """Measures rows that have the same job. What they have in common runs once."""
        job = rows[0].job
        shuffler = random.Random(self.seed)
        for done in range(self.rounds):
            show_round(done + 1)
            racing = list(dict.fromkeys(
                allocator for row in rows for allocator in self.still_racing(row, done)))
            shuffler.shuffle(racing)
            for allocator in racing:
                if (job, allocator) not in self.missing:
                    self.take(job, allocator, not all(row.metric.steady for row in rows))

    def count_one(self, job: Job, allocator: Allocator) -> None:
        shorter = replace(job, count=min(job.count, COUNTED_OPERATIONS))
        try:
            sample = self.sample(shorter, allocator, COUNTED_OPERATIONS // shorter.count)
            self.instructions[job, allocator] = sample["Collected"] / sample["operations"]
        except Missing as why:
            self.missing[job, allocator] = f"{why} under callgrind"

    def count(self, rows: list[Row]) -> None:
        """Counts the instructions of those whose times the report shows."""
        shown = {score.allocator
                 for row in rows if row.counted for score in self.result(row).shown() if score}
        side_by_side(lambda allocator: self.count_one(rows[0].job, allocator), shown)

    def result(self, row: Row) -> Result:
        best_of_each: dict[str, Score] = {}
        for score in self.scores(row, row.rivals()):
            best_of_each.setdefault(score.allocator.name, score)
        subject = self.scores(row, [row.subject])
        floor = self.scores(row, [row.floor] if row.floor else [])
        return Result(
            row, subject[0] if subject else None, floor[0] if floor else None,
            list(best_of_each.values()),
            {allocator.name: self.missing[row.job, allocator]
             for allocator in row.always_run() + row.rivals()
             if (row.job, allocator) in self.missing},
        )
