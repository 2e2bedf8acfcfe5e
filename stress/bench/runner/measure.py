"""Runs the programs: a new process for every sample, with the allocators taking turns."""

from __future__ import annotations

import mmap
import os
import random
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from allocators import Allocator
from model import Job, Result, Row, Sample, Score

# A rival sits a round out while its best sample is this many times the best rival's median, so that
# the time goes to those that might be the fastest. The margin narrows as the samples add up.
MARGINS = {1: 4.0, 2: 2.0, 3: 1.5}
LAST_MARGIN = 1.25
PATIENCE = 120  # seconds


class Missing(Exception):
    """Why an allocator gave no sample."""


def wake_memory(size: int) -> None:
    """Touches this much memory and frees it, for the next process to get. A virtual machine hands
    idle memory back to its host, and the first use after that is up to 50 times slower."""
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory, suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[::mmap.PAGESIZE] = bytes(len(range(0, size, mmap.PAGESIZE)))


@dataclass
class Runner:
    programs: dict[str, dict[str, Path]]  # by compiler and name
    rounds: int
    stretch: float
    seed: int
    verbose: bool
    samples: dict[tuple[Job, Allocator], list[Sample]] = field(default_factory=dict)
    missing: dict[tuple[Job, Allocator], str] = field(default_factory=dict)
    verified: set[tuple[str, str, str]] = field(default_factory=set)

    def sample(self, job: Job, allocator: Allocator) -> Sample:
        program = self.programs[job.compiler].get(allocator.program)
        if not program:
            raise Missing("absent")
        options = {
            "count": job.count, "threads": job.threads, "arenas": job.arenas, "size": job.size,
            "document": job.document, "seconds": job.seconds * self.stretch, "seed": self.seed,
            "block": allocator.block, "setting": allocator.setting,
        }
        command = [str(program), job.workload]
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
        return {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}

    def verify(self, job: Job, allocator: Allocator) -> None:
        """Checks, once, that an adapter's objects are aligned and do not overlap."""
        key = (job.compiler, allocator.program, allocator.preload)
        if key not in self.verified and not job.document:
            shareable = job.threads > 1 and job.workload != "lifetime"
            self.sample(Job("verify", 5000, 2 if shareable else 1, compiler=job.compiler),
                        allocator)
            self.verified.add(key)

    def take(self, job: Job, allocator: Allocator) -> None:
        try:
            self.verify(job, allocator)
            if job.workload == "fresh":
                wake_memory(job.volume * 5 // 4)
            sample = self.sample(job, allocator)
            self.samples.setdefault((job, allocator), []).append(sample)
        except Missing as why:
            self.missing[job, allocator] = str(why)

    def scores(self, row: Row, allocators: list[Allocator]) -> list[Score]:
        """Of those that have run without fail, the best first."""
        scores = [
            Score(allocator, [row.metric.of(row.job, sample) for sample in samples], samples)
            for allocator in allocators
            if (samples := self.samples.get((row.job, allocator)))
            and (row.job, allocator) not in self.missing
        ]
        return sorted(scores, key=lambda score: score.median)

    def still_racing(self, row: Row, rounds_done: int) -> list[Allocator]:
        if row.metric.steady and rounds_done >= 2:
            return []
        scores = self.scores(row, row.rivals())
        if not scores:
            return row.always_run() + row.rivals()
        bound = abs(scores[0].median) * MARGINS.get(rounds_done, LAST_MARGIN)
        return row.always_run() + [each.allocator for each in scores if min(each.values) <= bound]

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
                    self.take(job, allocator)

    def result(self, row: Row) -> Result:
        best_of_each: dict[str, Score] = {}
        for score in self.scores(row, row.rivals()):
            best_of_each.setdefault(score.allocator.name, score)
        subject = self.scores(row, [row.subject])
        floor = self.scores(row, [row.floor] if row.floor else [])
        return Result(
            row, subject[0] if subject else None, floor[0] if floor else None,
            list(best_of_each.values()), self.result(row.usual) if row.usual else None,
            {allocator.name: self.missing[row.job, allocator]
             for allocator in row.always_run() + row.rivals()
             if (row.job, allocator) in self.missing},
        )
