"""What a row of the benchmark is, and what measuring one gives."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field, replace
from typing import Callable, Optional

from allocators import FLOOR, Allocator, Peers

KIB = 1024
MIB = 1024 * KIB
MEAN_SIZE = 58  # of the mix, after alignment

# What one process printed.
Sample = dict[str, float]


@dataclass(frozen=True)
class Job:
    """The work, which is the same for every allocator. The driver's --help explains the fields."""

    workload: str
    count: int
    threads: int = 1
    arenas: int = 1
    size: int = 0
    document: str = ""
    seconds: float = 0.02
    compiler: str = "gcc"

    @property
    def volume(self) -> int:
        """About how many bytes go into one arena in a cycle."""
        sharing = 1 if self.workload == "lifetime" else self.threads
        return self.count * sharing * max(self.size or MEAN_SIZE, 8)


@dataclass(frozen=True)
class Metric:
    """One figure from a sample. Less is better."""

    unit: str
    of: Callable[[Job, Sample], float]
    steady: bool = False  # not a timing, so two rounds are enough


@dataclass(frozen=True)
class Score:
    allocator: Allocator
    values: list[float]
    samples: list[Sample]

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
    usual: Optional[Row] = None  # the same at a tenth of the volume

    def blocks(self) -> set[int]:
        """The block sizes that each peer is tried with: its default, and what a user might pick."""
        picked = (64 * KIB, MIB) if self.job.volume > 64 * KIB else (4 * KIB, 64 * KIB)
        return {0, *(picked[1:] if self.job.workload == "fresh" else picked), self.subject.block}

    def rivals(self) -> list[Allocator]:
        return [
            replace(peer, block=block)
            for peer in self.peers
            for block in (sorted(self.blocks()) if peer.takes_block else [peer.block])
        ]

    def always_run(self) -> list[Allocator]:
        return [self.subject, self.floor] if self.floor else [self.subject]


@dataclass
class Result:
    row: Row
    subject: Optional[Score]
    floor: Optional[Score]
    peers: list[Score]  # each at its best block size, the best first
    usual: Optional[Result] = None
    missing: dict[str, str] = field(default_factory=dict)  # why, by allocator

    def against(self, other: Optional[Score]) -> Optional[float]:
        """gsvheap's figure divided by another's."""
        if not (self.subject and other and other.median):
            return None
        return self.subject.median / other.median

    @property
    def best_peer(self) -> Optional[Score]:
        return self.peers[0] if self.peers else None

    @property
    def lead(self) -> Optional[float]:
        """How many times as good as the best peer gsvheap is."""
        share = self.against(self.best_peer)
        return 1 / share if share else None

    @property
    def verdict(self) -> str:
        return self.row.goal.verdict(self) if self.subject else "not run"
