"""Every row of the benchmark, by group."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Iterator

import allocators as a
from goals import FLOOR_ONLY, HEADLINE, NO_LOSS, REPORTED, STAYS_FLAT, at_most, times_the_peer
from model import KIB, MEAN_SIZE, MIB, Job, Metric, Row

Rows = Iterator[Row]

PER_CYCLE = Metric("ns a cycle", lambda job, sample: sample["ns"] * job.count)
PER_DOCUMENT = Metric("µs", lambda job, sample: sample["ns"] / 1000)
TAIL = Metric("ns, p99.9", lambda job, sample: sample["p99.9"])
EACH_RESIDENT = Metric("KiB", lambda job, sample: sample["resident"] / job.arenas / KIB, True)
RESIDENT = Metric("MiB", lambda job, sample: sample["resident"] / MIB, True)
OVERHEAD = Metric("%", lambda job, s: 100 * (s["resident"] / s["requested"] - 1), True)
SHARED_WRITES = Metric("writes", lambda job, s: s["shared_writes"] / s["operations"], True)

SMALL_CYCLE = Job("alloc", 200)
LIFETIME = Job("lifetime", 32)
TWO_SMALL = Job("alloc", 2000, threads=2)
TWO_LARGE = Job("alloc", 100_000, threads=2)
FRESH_200_MB = Job("fresh", 200_000_000 // MEAN_SIZE)

# The arenas that one thread can use, and the ways in for several, each with its peers.
ONE_THREAD = (("single", a.ARENA, a.EVERY_PEER), ("shared", a.SHARED, a.THREAD_SAFE))
WAYS_IN = (("shared", a.SHARED), ("lanes", a.LANES))


def headline() -> Rows:
    for name, subject, peers in ONE_THREAD:
        yield Row(f"{name}-200", f"{name}: 200 allocations, reset",
                  SMALL_CYCLE, subject, peers, HEADLINE)
        yield Row(f"{name}-create", f"{name}: create, 32 allocations, destroy",
                  LIFETIME, subject, peers, HEADLINE, metric=PER_CYCLE)
        if subject is a.ARENA:
            yield Row("single-20k", "single: 20,000 allocations, reset",
                      Job("alloc", 20_000), subject, peers, HEADLINE)
            yield Row("single-fresh", "single: 4 million allocations, new process",
                      Job("fresh", 4_000_000), subject, peers, HEADLINE)
    for size, work, job in (
        ("2x2k", "2,000 each, reset", TWO_SMALL),
        ("2x100k", "100,000 each, reset", TWO_LARGE),
        ("2x-fresh", "2 million each, new process", Job("fresh", 2_000_000, threads=2)),
    ):
        for name, subject in WAYS_IN:
            yield Row(f"{name}-{size}", f"{name}: two threads, {work}",
                      job, subject, a.THREAD_SAFE, HEADLINE)


def targets() -> Rows:
    pmr, pmr_on_tcmalloc = a.PMR
    yield Row("target-apr", "single: 200 allocations, reset",
              SMALL_CYCLE, a.ARENA, a.APR, times_the_peer(2))
    yield Row("target-pmr", "single: 200 allocations, reset",
              SMALL_CYCLE, a.ARENA, (pmr_on_tcmalloc,), times_the_peer(1))
    for size, job in (("2k", TWO_SMALL), ("100k", TWO_LARGE)):
        yield Row(f"target-protobuf-{size}", f"shared: two threads, {job.count:,} each, reset",
                  job, a.SHARED, a.PROTOBUF[1:], times_the_peer(2))
    yield Row("target-200mb", "single: 200 MB, new process",
              FRESH_200_MB, a.ARENA, (pmr, pmr_on_tcmalloc), times_the_peer(4))


def memory() -> Rows:
    one_huge_page = 100 * 2 * MIB / FRESH_200_MB.volume
    small = Job("fresh", 9, size=64, arenas=10_000)
    yield Row("resident-200mb", "overhead on 200 MB, beyond alignment", FRESH_200_MB,
              a.ARENA, a.PMR, at_most(1 + one_huge_page), metric=OVERHEAD)
    yield Row("resident-10k", "each of 10,000 arenas of 576 bytes", small,
              a.ARENA, a.PROTOBUF, at_most(4.5), None, EACH_RESIDENT)
    yield Row("resident-10k-small", "the same with a small start", small,
              a.ARENA.given("small"), a.PROTOBUF, NO_LOSS, None, EACH_RESIDENT)
    yield Row("resident-spike", "after 700 MiB and a reset", Job("spike", 175_000, size=4096),
              a.ARENA, a.APR[:1] + a.MIMALLOC[:1], at_most(64.25), None, RESIDENT)


def like_headline(prefix: str, change: Callable[[Row], Row]) -> Rows:
    for row in headline():
        yield replace(change(row), name=f"{prefix}-{row.name}", goal=NO_LOSS)


def defaults() -> Rows:
    return like_headline("default", lambda row: replace(row, subject=row.subject.given("defaults")))


def fitted(row: Row) -> Row:
    blocks = int(row.job.volume * 1.2) // (64 * KIB) + 1
    return replace(row, subject=row.subject.given("linear", blocks * 64 * KIB))


def linear() -> Rows:
    return like_headline("linear", fitted)


def static() -> Rows:
    return like_headline("static", lambda row: replace(row, subject=row.subject.built_as("static")))


def clang() -> Rows:
    return like_headline("clang", lambda row: replace(row, job=replace(row.job, compiler="clang")))


def volume() -> Rows:
    for row in headline():
        if row.job.workload == "lifetime":
            continue
        job = replace(row.job, count=10 * row.job.count)
        # The others would take seconds a run over these gigabytes.
        peers = a.MIMALLOC if job.workload == "fresh" else row.peers
        yield replace(row, name=f"10x-{row.name}", title=f"{row.title}, × 10", job=job,
                      peers=peers, goal=STAYS_FLAT, usual=row)


def threads() -> Rows:
    for count in (8, 64):
        job = Job("alloc", 10_000, threads=count, seconds=0.04)
        for name, subject in WAYS_IN:
            yield Row(f"{name}-{count}-threads", f"{name}: {count} threads, 10,000 each, reset",
                      job, subject, a.THREAD_SAFE, NO_LOSS)
            yield Row(f"{name}-{count}-tail", f"{name}: {count} threads, 16 allocations",
                      replace(job, workload="latency"), subject, a.THREAD_SAFE, NO_LOSS,
                      metric=TAIL)
    for name, subject, peers in ONE_THREAD:
        yield Row(f"{name}-many", f"{name}: 300 arenas in turn, 200 allocations each, reset",
                  Job("many", 200, arenas=300), subject, peers, NO_LOSS)
        for count in (2, 8):
            yield Row(f"{name}-create-{count}-threads",
                      f"{name}: {count} threads create, allocate 32 and destroy",
                      replace(LIFETIME, threads=count), subject, peers, NO_LOSS, metric=PER_CYCLE)


def sizes() -> Rows:
    for name, subject, peers in ONE_THREAD:
        for label, size, count in (
            ("1 B", 1, 200), ("16 B", 16, 200), ("256 B", 256, 200), ("4 KiB", 4 * KIB, 200),
            ("64 KiB", 64 * KIB, 64), ("1 MiB", MIB, 16), ("16 MiB", 16 * MIB, 3),
        ):
            # At these strides a bare bump is no floor: all its writes land in one cache set.
            floor = a.FLOOR if size < 4 * KIB else None
            row = Row(f"{name}-{label.replace(' ', '').lower()}",
                      f"{name}: {count} allocations of {label}, reset",
                      Job("byte" if size < 8 else "alloc", count, size=size), subject, peers,
                      NO_LOSS, floor)
            yield row
            if size >= 64 * KIB:
                yield replace(fitted(row), name=f"{row.name}-fitted",
                              title="the same with a fitting min_size")


def functions() -> Rows:
    for name, subject, peers in ONE_THREAD:
        for workload in ("zero", "copy", "strdup", "strndup", "wcsdup", "array", "aligned"):
            able = a.MALLOCS + a.MIMALLOC + a.PROTOBUF + a.PMR if workload == "aligned" else peers
            yield Row(f"{name}-{workload}", f"{name}: {workload}", Job(workload, 200),
                      subject, tuple(peer for peer in peers if peer in able), NO_LOSS)
    for name, job in (("direct-200", SMALL_CYCLE), ("direct-2x2k", TWO_SMALL)):
        yield Row(name, f"direct: {job.threads} × {job.count:,} allocations, reset",
                  job, a.DIRECT, (), FLOOR_ONLY, a.FETCH_ADD)
    for workload, call in (("alloc", "malloc"), ("zero", "calloc"), ("resize", "realloc 8 times")):
        yield Row(f"hooks-{workload}", f"hooks: {call}", Job(workload, 200), a.HOOKS,
                  a.MALLOCS + a.MIMALLOC, NO_LOSS, None if workload == "resize" else a.FLOOR)
    yield Row("pmr-single", "gsv::arena through memory_resource: 200, reset",
              SMALL_CYCLE, a.RESOURCE, a.PMR_VIRTUAL, NO_LOSS)
    yield Row("pmr-shared", "gsv::shared through memory_resource: 2 × 2,000, reset",
              TWO_SMALL, a.SHARED_RESOURCE, a.PMR_POOL, NO_LOSS)


def features() -> Rows:
    for workload, title, peers, also_shared in (
        ("rewind", "mark, 8 allocations, rewind", a.OBSTACK, False),
        ("resize", "grow an object in 8 steps", a.OBSTACK + a.MALLOCS + a.MIMALLOC, True),
        ("reserve", "reserve 4 KiB, commit a part", a.OBSTACK + a.MALLOCS, False),
        ("printf", "format a header line", a.OBSTACK + a.APR + a.MALLOCS, True),
        ("text", "build a string of 8 pieces", a.OBSTACK, False),
        ("cleanup", "allocate, add a cleanup, run it", a.APR + a.PROTOBUF, True),
        ("child", "child arena with one object", a.APR, True),
        ("stats", "allocate, read the statistics", a.OBSTACK + a.PROTOBUF, True),
        ("owns", "allocate, ask who owns it", a.OBSTACK, True),
    ):
        job = Job(workload, 16 if workload == "child" else 100)
        yield Row(f"single-{workload}", f"single: {title}", job, a.ARENA, peers, NO_LOSS, None)
        if also_shared:
            safe = tuple(peer for peer in peers if peer in a.THREAD_SAFE)
            yield Row(f"shared-{workload}", f"shared: {title}", job, a.SHARED, safe,
                      NO_LOSS if safe else REPORTED, None)

    buffered = tuple(replace(peer, setting="buffer", takes_block=False)
                     for peer in a.PMR + a.PROTOBUF)
    for setting, title, peers in (
        ("limit", "with a limit (the peers have none)", a.APR + a.OBSTACK),
        ("buffer", "in the caller's buffer", buffered),
        ("small", "with a small start", a.PROTOBUF + a.OBSTACK),
        ("pool", "from a tenant's pool with a limit", a.APR),
        ("secret", "secret, against explicit_bzero and free", a.mallocs("malloc-wipe")),
    ):
        yield Row(f"single-{setting}", f"single: create, 32, destroy, {title}", LIFETIME,
                  a.ARENA.given(setting), peers, NO_LOSS, None, PER_CYCLE)


def rolling() -> Rows:
    for name, how, every, subject, goal in (
        ("rolling-reset", "reset", 8000, a.ROLLING, times_the_peer(3)),
        ("rolling-reset-often", "reset", 2000, a.ROLLING, NO_LOSS),
        ("rolling-deferred", "swap and defer", 8000, a.ROLLING.given("deferred"), NO_LOSS),
    ):
        job = Job("sections", every, threads=2, seconds=0.2)
        title = f"each thread does a {how} every {every:,} sections"
        yield Row(name, title, job, subject, a.RWLOCK, goal, None)
        yield Row(f"{name}-tail", title, replace(job, workload="section-latency"),
                  subject, a.RWLOCK, NO_LOSS, None, TAIL)


def parsers() -> Rows:
    glibc, _, tcmalloc = a.mallocs("parse")
    for parser, factor in (("cJSON", 1.7), ("jansson", 1.3)):
        for size, file in (("small", "iso_3166-3.json"), ("large", "iso_639-3.json")):
            job = Job(parser.lower(), 1, document=f"/usr/share/iso-codes/json/{file}")
            for peer, goal in ((glibc, times_the_peer(factor)), (tcmalloc, times_the_peer(1))):
                yield Row(f"{job.workload}-{size}-{peer.name}", f"{parser}: {size} ({file})",
                          job, a.PARSER_HOOKS, (peer,), goal, None, PER_DOCUMENT)


def lines() -> Rows:
    for name, subject in (*WAYS_IN, ("direct", a.DIRECT)):
        for count, each in ((2, 2000), (2, 100_000), (64, 2000)):
            yield Row(f"lines-{name}-{count}x{each // 1000}k",
                      f"{name}: {count} threads, {each:,} each, reset",
                      Job("lockstep", each, threads=count, seconds=0.1),
                      subject.built_as("counted"), (), REPORTED, None, SHARED_WRITES)


@dataclass(frozen=True)
class Group:
    name: str
    heading: str
    rows: tuple[Row, ...]


GROUPS = [Group(make.__name__, heading, tuple(make())) for make, heading in (
    (headline, "Headline"),
    (targets, "Against named peers"),
    (memory, "Resident memory"),
    (defaults, "Default options: aligned to 16, while the peers stay at 8"),
    (linear, "Linear growth with a fitting min_size, which the peers are offered too"),
    (static, "Linked statically"),
    (clang, "Everything compiled by clang"),
    (volume, "Ten times the volume"),
    (threads, "Many threads and many arenas"),
    (sizes, "Sizes"),
    (functions, "Every allocating function, 200 calls and a reset"),
    (features, "Features"),
    (rolling, "The rolling arena: two threads enter, allocate 16 times and leave"),
    (parsers, "Parsing a document and disposing of it"),
    (lines, "Writes to shared cache lines, per allocation"),
)]
