"""What a row of the benchmark is, and what measuring one gives."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field, replace
from typing import Callable, Optional

from allocators import FLOOR, Allocator, Peers

KIB = 1024
MIB = 1024 * KIB
MEAN_SIZE = 58  # of the mix, after alignment
REQUESTS = 512  # in a cycle of the long-tail workload

# What one process printed.
Sample = dict[str, float]


@dataclass(frozen=True)
class Job:
    """The work, which is the same for every allocator. The driver's --help explains the fields."""

    workload: str
    count: int
    threads: int = 1
    arenas: int = 1
    lists: int = 1
    departed: int = 0
    size: int = 0
    document: str = ""
    seconds: float = 0.02

    @property
    def volume(self) -> int:
        """About how many bytes go into one arena between resets."""
        sharing = 1 if self.workload == "lifetime" else self.threads
        count = self.count // REQUESTS if self.workload == "long-tail" else self.count
        return count * sharing * max(self.size or MEAN_SIZE, 8)

    @property
    def fitting_block(self) -> int:
        """One that holds all of that, with some to spare."""
        unit = 64 * KIB if self.volume > 64 * KIB else 4 * KIB
        return (int(self.volume * 1.2) // unit + 1) * unit


@dataclass(frozen=True)
class Metric:
    """One figure from a sample. Less is better."""

    unit: str
    of: Callable[[Job, Sample], float]
    steady: bool = False  # not a timing, so one round is enough


@dataclass(frozen=True)
class Score:
    allocator: Allocator
    values: list[float]
    samples: list[Sample]
    instructions: Optional[float] = None  # for each operation

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def quartiles(self) -> tuple[float, float]:
        if len(self.values) < 2:
            return self.median, self.median
        low, _, high = statistics.quantiles(self.values, n=4, method="inclusive")
        return low, high

    @property
    def spread(self) -> float:
        """Half the distance between the quartiles, as a share of the median."""
        low, high = self.quartiles
        return (high - low) / 2 / self.median if self.median else 0

    def median_of(self, name: str) -> float:
        return statistics.median(sample[name] for sample in self.samples)


@dataclass(frozen=True)
class Goal:
    text: str
    verdict: Callable[[Result], str]
    peer: str = ""  # one that the goal names, which is measured in full however it does


TIME = Metric("ns", lambda job, sample: sample["ns"])


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    job: Job
    subject: Allocator
    peers: Peers
    goal: Goal
    floor: Optional[Allocator] = FLOOR
    metric: Metric = TIME
    counted: bool = False  # whether callgrind counts its instructions too

    def blocks(self, peer: Allocator) -> set[int]:
        """The block sizes that a peer is tried with: its default, and what a user might pick."""
        job = self.job
        if not peer.takes_block:
            return {peer.block}
        if job.workload == "fresh":
            return {MIB}
        if job.workload == "long-tail":
            return {0, 64 * KIB, MIB}
        picked = (64 * KIB, MIB) if job.volume > 64 * KIB else (4 * KIB, 64 * KIB)
        return {0, *picked, job.fitting_block if peer.fitted else 0, self.subject.block}

    def rivals(self) -> list[Allocator]:
        return [replace(peer, block=block)
                for peer in self.peers for block in sorted(self.blocks(peer))]

    def always_run(self) -> list[Allocator]:
        return [self.subject, self.floor] if self.floor else [self.subject]


@dataclass
class Result:
    row: Row
    subject: Optional[Score]
    floor: Optional[Score]
    peers: list[Score]  # each at its best block size, the best first
    missing: dict[str, str] = field(default_factory=dict)  # why, by allocator

    def against(self, other: Optional[Score]) -> Optional[float]:
        """gsvheap's figure divided by another's."""
        if not (self.subject and other and other.median):
            return None
        return self.subject.median / other.median

    def best(self, name: str = "") -> Optional[Score]:
        """The best peer, or the best of those whose names start so."""
        return next((peer for peer in self.peers if peer.allocator.name.startswith(name)), None)

    def shown(self) -> list[Optional[Score]]:
        """gsvheap, the best peer, the peer that the goal names, and the floor."""
        named = self.row.goal.peer
        return [self.subject, self.best(), self.best(named) if named else None, self.floor]

    @property
    def lead(self) -> Optional[float]:
        """How many times as good as the best peer gsvheap is."""
        share = self.against(self.best())
        return 1 / share if share else None

    @property
    def verdict(self) -> str:
        return self.row.goal.verdict(self) if self.subject else "not run"
