"""Every row of the benchmark, by group."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator

import allocators as a
from goals import NEAR_FLOOR, NO_LOSS, REPORTED, at_most, both, either, no_loss, times
from model import KIB, MEAN_SIZE, MIB, REQUESTS, TIME, Job, Metric, Row

Rows = Iterator[Row]

PER_CYCLE = Metric("ns a cycle", lambda job, sample: sample["ns"] * job.count)
PER_REQUEST = Metric("ns a request", lambda job, sample: sample["ns"] * job.count * job.threads)
MICROSECONDS = Metric("µs", lambda job, sample: sample["ns"] / 1000)
TAIL = Metric("ns, p99.9", lambda job, sample: sample["p99.9"])
PER_ARENA = Metric("KiB", lambda job, sample: sample["resident"] / job.arenas / KIB, True)
PER_OBJECT = Metric("KiB", lambda job, sample: sample["resident"] / job.count / KIB, True)
RESIDENT = Metric("MiB", lambda job, sample: sample["resident"] / MIB, True)
OVER_DATA = Metric("× the data", lambda job, sample: sample["resident"] / sample["requested"], True)

SMALL_CYCLE = Job("alloc", 200)
LIFETIME = Job("lifetime", 32)
TWO_SMALL = Job("alloc", 2000, threads=2)
LISTS = Job("lists", 20_000 * 100, size=16, lists=20_000)

# The arenas that one thread can use, and the ways in for several, each with its peers.
ONE_THREAD = (("single", a.ARENA, a.EVERY_PEER), ("shared", a.SHARED, a.THREAD_SAFE))
WAYS_IN = (("shared", a.SHARED), ("lanes", a.LANES))

BEST_BUMP = both(NEAR_FLOOR, no_loss("upb"))


def headline() -> Rows:
    for name, work, job, metric, lead in (
        ("200", "200 allocations, reset", SMALL_CYCLE, TIME, 2),
        ("create", "create, 32 allocations, destroy", LIFETIME, PER_CYCLE, 3),
    ):
        for (kind, subject, peers), goal in zip(ONE_THREAD, (BEST_BUMP, times(lead))):
            yield Row(f"{kind}-{name}", f"{kind}: {work}", job, subject, peers, goal,
                      metric=metric, counted=True)
    for name, work, job, goal in (
        ("20k", "20,000 allocations, reset", Job("alloc", 20_000), BEST_BUMP),
        ("fresh", "4 million allocations, new process", Job("fresh", 4_000_000),
         either(times(2), NEAR_FLOOR)),
    ):
        yield Row(f"single-{name}", f"single: {work}", job, a.ARENA, a.EVERY_PEER, goal,
                  counted=True)
    for name, work, job, goal in (
        ("2x2k", "2,000 each, reset", TWO_SMALL, times(2)),
        ("2x100k", "100,000 each, reset", Job("alloc", 100_000, threads=2), times(2)),
        ("2x-fresh", "2 million each, new process", Job("fresh", 2_000_000, threads=2), NEAR_FLOOR),
    ):
        for kind, subject in WAYS_IN:
            yield Row(f"{kind}-{name}", f"{kind}: two threads, {work}", job, subject,
                      a.THREAD_SAFE, goal, counted=True)


def variants(prefix: str, setting: str, *names: str) -> Rows:
    """Those of the headline rows, or all but the lanes', with the same goals."""
    for row in headline():
        if row.name in names if names else row.subject is not a.LANES:
            yield replace(row, name=f"{prefix}-{row.name}", subject=row.subject.given(setting),
                          counted=False)


def defaults() -> Rows:
    return variants("default", "defaults")


def limits() -> Rows:
    for setting, whose in (("limit", "the arena"), ("pool", "its pool")):
        for row in variants(setting, f"defaults,{setting}"):
            # A limit costs a single-threaded arena nothing but at its set-up.
            if row.name.startswith(f"{setting}-shared") or row.job is LIFETIME:
                yield replace(row, title=f"{row.title}; a limit on {whose}")


def servers() -> Rows:
    shared = a.SHARED.given("defaults")
    for count, lead in ((16, 3), (200, 2)):
        yield Row(f"hand-over-{count}",
                  f"shared: create, allocate {count}; {count} more and destroy on another thread",
                  Job("hand-over", count, threads=2, arenas=32), shared, a.THREAD_SAFE, times(lead),
                  None, PER_REQUEST)
    for row in variants("long-tail", "defaults", "single-200", "shared-200", "shared-2x2k"):
        job = replace(row.job, workload="long-tail", count=row.job.count * REQUESTS)
        yield replace(row, title=f"{row.title}; long-tailed about that mean", job=job)
    for row in variants("departed", "defaults", "shared-200", "shared-2x2k"):
        # Starting the threads takes long, so only the two nearest peers run.
        peers = tuple(peer for peer in row.peers if peer in a.FOLLY + a.PROTOBUF)
        yield replace(row, title=f"{row.title}; after 4,500 threads", peers=peers, floor=None,
                      job=replace(row.job, departed=4500))


def threads() -> Rows:
    for count in (8, 64):
        job = Job("alloc", 10_000, threads=count, seconds=0.04)
        for name, way_in in WAYS_IN:
            subject = way_in.given("defaults")
            yield Row(f"{name}-{count}-threads", f"{name}: {count} threads, 10,000 each, reset",
                      job, subject, a.THREAD_SAFE, times(2))
            yield Row(f"{name}-{count}-tail", f"{name}: {count} threads, 16 allocations",
                      replace(job, workload="latency"), subject, a.THREAD_SAFE, times(2),
                      metric=TAIL)
    for name, subject, peers in ONE_THREAD:
        yield Row(f"{name}-many", f"{name}: 300 arenas in turn, 200 allocations each, reset",
                  Job("many", 200, arenas=300), subject, peers, NO_LOSS)
        yield Row(f"{name}-create-8-threads", f"{name}: 8 threads create, allocate 32 and destroy",
                  replace(LIFETIME, threads=8), subject, peers, NO_LOSS, metric=PER_CYCLE)


def fitted() -> Rows:
    for row in variants("fitted", "", "shared-2x2k", "shared-2x100k"):
        yield replace(row, subject=row.subject.given("", row.job.fitting_block), goal=NO_LOSS)


def memory() -> Rows:
    glibc, apr, protobuf = a.MALLOCS[0], a.APR[0], replace(a.PROTOBUF[0], takes_block=False)
    peers = (glibc, apr, protobuf)
    small = Job("fresh", 5, size=60, arenas=10_000)
    for name, work, job, able, metric, bound in (
        ("pinned", "each of 5,000 arenas of 300 bytes, made after a 60 KB request",
         Job("after-requests", 60_000 // MEAN_SIZE, arenas=5000), peers, PER_ARENA, 8),
        ("idle", "each of 10,000 arenas, reset after a 50 KB request",
         Job("keep-alive", 50_000 // MEAN_SIZE, arenas=10_000), peers, PER_ARENA, 8),
        ("10k", "each of 10,000 arenas of 300 bytes", small, peers, PER_ARENA, 8),
        ("sparse", "each of 100 buffers of 4 MiB, barely written",
         Job("fresh", 100, size=4 * MIB), peers, PER_OBJECT, 64),
        ("zero", "512 MiB, zeroed", Job("fresh-zero", 1, size=512 * MIB), peers, PER_OBJECT, 64),
        ("grown", "one buffer grown to 130 MiB", Job("lists", 130 * 16, size=64 * KIB),
         (glibc,), OVER_DATA, 1.25),
        ("children", "each of 50,000 children of 530 bytes",
         Job("fresh-children", 50_000, size=530), (apr,), PER_OBJECT, 2),
        ("dense", "200 MB of small objects", Job("fresh", 200_000_000 // MEAN_SIZE), peers,
         OVER_DATA, 1.02),
        ("spike", "after 700 MiB and a reset", Job("spike", 175_000, size=4096), peers, RESIDENT,
         64.25),
    ):
        for kind, subject, _ in ONE_THREAD:
            yield Row(f"memory-{kind}-{name}", f"{kind}: {work}", job, subject, able,
                      at_most(bound), None, metric)
    for kind, subject, bound in (("single", a.CREATED.given("small", 512), 800 / KIB),
                                 ("shared", a.SHARED.given("small"), 1.25)):
        yield Row(f"memory-{kind}-small", f"{kind}: each of 10,000 small starts of 300 bytes",
                  small, subject, peers, at_most(bound), None, PER_ARENA)
    yield Row("memory-lists", "recycling: 20,000 lists grown in turn to 1,600 bytes", LISTS,
              a.RECYCLING, (glibc,), at_most(2), None, OVER_DATA)


def connections() -> Rows:
    locked = tuple(peer.given("mutex") for peer in a.APR)
    for kind, subject, peers in (("single", a.ARENA, a.APR), ("shared", a.SHARED, locked)):
        for name, workload, end in (("child", "child", "ended by the parent's reset"),
                                    ("child-destroyed", "child_destroyed", "destroyed")):
            yield Row(f"{kind}-{name}", f"{kind}: a child with one object, {end}",
                      Job(workload, 16), subject, peers, times(2), None)
    mallocs = a.MALLOCS + a.MIMALLOC[1:]
    for kind, subject in (("single", a.RECYCLING), ("hooks", a.RECYCLING_HOOKS)):
        yield Row(f"{kind}-free", f"{kind}, recycling: free one of 1,024 objects, allocate another",
                  Job("churn", 4096), subject, mallocs,
                  both(times(2, "glibc"), times(1)), None)
    yield Row("single-lists", "single, recycling: 20,000 lists grow in turn, new process", LISTS,
              a.RECYCLING, mallocs, NO_LOSS, None)


def sizes() -> Rows:
    for name, subject, peers in ONE_THREAD:
        for label, size, count in (("4 KiB", 4 * KIB, 200), ("64 KiB", 64 * KIB, 64),
                                   ("1 MiB", MIB, 16), ("16 MiB", 16 * MIB, 3)):
            # At these strides a bare bump is no floor: all its writes land in one cache set.
            yield Row(f"{name}-{label.replace(' ', '').lower()}",
                      f"{name}: {count} allocations of {label}, reset",
                      Job("alloc", count, size=size), subject, peers, NO_LOSS, None)


def functions() -> Rows:
    for name, subject, peers in ONE_THREAD:
        for workload in ("zero", "copy", "strdup", "array", "aligned"):
            able = a.MALLOCS + a.MIMALLOC + a.PROTOBUF + a.PMR if workload == "aligned" else peers
            yield Row(f"{name}-{workload}", f"{name}: {workload}", Job(workload, 200),
                      subject, tuple(peer for peer in peers if peer in able), NO_LOSS)
    for name, job in (("direct-200", SMALL_CYCLE), ("direct-2x2k", TWO_SMALL)):
        yield Row(name, f"direct: {job.threads} × {job.count:,} allocations, reset",
                  job, a.DIRECT, (), NEAR_FLOOR, a.FETCH_ADD)
    for workload, call in (("alloc", "malloc"), ("zero", "calloc"), ("resize", "realloc 8 times")):
        yield Row(f"hooks-{workload}", f"hooks: {call}", Job(workload, 200), a.HOOKS,
                  a.MALLOCS + a.MIMALLOC, NO_LOSS, None if workload == "resize" else a.FLOOR)
    yield Row("pmr-single", "gsv::arena through memory_resource: 200, reset",
              SMALL_CYCLE, a.RESOURCE, a.PMR_VIRTUAL, NO_LOSS)


def features() -> Rows:
    for workload, title, peers in (
        ("rewind", "mark, 8 allocations, rewind", a.OBSTACK),
        ("resize", "grow an object in 8 steps", a.UPB + a.MALLOCS + a.MIMALLOC),
        ("reserve", "reserve 4 KiB, commit a part", a.OBSTACK + a.UPB + a.MALLOCS),
        ("printf", "format a header line", a.OBSTACK + a.APR + a.MALLOCS),
        ("text", "build a string of 8 pieces", a.OBSTACK),
        ("cleanup", "allocate, add a cleanup, run it", a.APR + a.PROTOBUF),
        ("used", "allocate, ask how much is in use", a.PROTOBUF),
        ("owns", "allocate, ask who owns it", a.OBSTACK),
    ):
        # Formatting is the C library's work, and runs at its speed.
        job, goal = Job(workload, 100), REPORTED if workload == "printf" else NO_LOSS
        yield Row(f"single-{workload}", f"single: {title}", job, a.ARENA, peers, goal, None)
        if workload in ("resize", "cleanup", "used"):
            safe = tuple(peer for peer in peers if peer in a.THREAD_SAFE)
            yield Row(f"shared-{workload}", f"shared: {title}", job, a.SHARED, safe, goal, None)

    buffered = tuple(replace(peer, setting="buffer", takes_block=False)
                     for peer in a.PMR + a.PROTOBUF + a.UPB)
    created = replace(a.CREATED, preload=a.TCMALLOC)  # where obstack is at its best
    for setting, title, subject, peers in (
        ("buffer", "in the caller's buffer", a.ARENA, buffered),
        ("small", "gsv_arena_create with a small start, on tcmalloc", created, a.OBSTACK),
        ("small-sized", "the same with a start of 4 KiB, as obstack has",
         replace(created, block=4 * KIB), a.OBSTACK),
        ("secret", "secret, against explicit_bzero and free", a.ARENA, a.mallocs("malloc-wipe")),
    ):
        yield Row(f"single-{setting}", f"single: create, 32, destroy, {title}", LIFETIME,
                  subject.given(setting, subject.block), peers, NO_LOSS, None, PER_CYCLE)


def rolling() -> Rows:
    for name, how, every, subject in (
        ("rolling-reset", "reset", 2000, a.ROLLING),
        ("rolling-deferred", "swap and defer", 2000, a.ROLLING.given("deferred")),
    ):
        job = Job("sections", every, threads=2, seconds=0.2)
        title = f"each thread does a {how} every {every:,} sections"
        yield Row(name, title, job, subject, a.RWLOCK, times(3), None)
        yield Row(f"{name}-tail", title, replace(job, workload="section-latency"),
                  subject, a.RWLOCK, NO_LOSS, None, TAIL)


def memtable() -> Rows:
    for keys in ("random", "ascending"):
        job = Job(f"{keys}-keys", 1000, threads=4, seconds=0.3)
        yield Row(f"memtable-{keys}", f"an insert, with {keys} keys", job, a.MEMTABLE,
                  a.MEMTABLES, both(times(2, "glibc, call_rcu by node"), NO_LOSS), None)
        yield Row(f"memtable-{keys}-memory", "the process's peak", job, a.MEMTABLE, a.MEMTABLES,
                  NO_LOSS, None, Metric("MiB", lambda job, sample: sample["peak"] / MIB))


def parsers() -> Rows:
    for parser, factor in (("cJSON", 1.7), ("jansson", 1.3)):
        for size, file in (("small", "iso_3166-3.json"), ("large", "iso_639-3.json")):
            job = Job(parser.lower(), 1, document=f"/usr/share/iso-codes/json/{file}")
            yield Row(f"{job.workload}-{size}", f"{parser}: {size} ({file})", job, a.PARSER_HOOKS,
                      a.under_libraries("parse"), both(times(factor, "glibc"), NO_LOSS), None,
                      MICROSECONDS)


def libraries() -> Rows:
    mime = "/usr/share/mime/packages/freedesktop.org.xml"
    for job, work in (
        (Job("nghttp2", 10_000), "a stream of a server session"),
        (Job("lua", 5000), "one of 5,000 concatenations"),
        (Job("sqlite", 2000), "a statement, in memory"),
        (Job("libxml2", 1, document=mime), "read freedesktop.org.xml as a stream"),
        (Job("zstd", 1, document=mime), "compress and expand freedesktop.org.xml"),
    ):
        yield Row(job.workload, f"{job.workload}: {work}", job, a.LIBRARY_HOOKS,
                  a.under_libraries("libraries"), NO_LOSS, None, MICROSECONDS)


def containers() -> Rows:
    standard, floor = a.mallocs("containers"), replace(a.FLOOR, program="floor-containers")
    for kind, subject, peers in (
        ("single", a.Allocator("gsv::allocator", "gsv-containers"),
         standard + a.on_both_mallocs("pmr", "pmr-containers")),
        ("shared", a.Allocator("gsv::shared_allocator", "gsv-shared-containers"), standard),
    ):
        # A long container spends its time on its own work, and a short one more on allocation.
        twice = both(times(2, "tcmalloc"), NO_LOSS)
        for name, title, goal in (
            ("vector", "a vector of 1,000", NO_LOSS),
            ("map", "a map of 1,000", NO_LOSS),
            ("unordered", "an unordered map of 1,000", NO_LOSS),
            ("short-vector", "125 vectors of 8", twice),
            ("short-reserved", "125 vectors of 8, reserved", twice),
            ("short-map", "125 maps of 8", twice),
            ("short-unordered", "125 unordered maps of 8", twice),
        ):
            yield Row(f"{kind}-{name}", f"{kind}: {title}", Job(name, 1000), subject, peers, goal,
                      floor)


@dataclass(frozen=True)
class Group:
    name: str
    heading: str
    rows: tuple[Row, ...]


GROUPS = [Group(make.__name__, heading, tuple(make())) for make, heading in (
    (headline, "Headline"),
    (defaults, "Default options: aligned to 16, while the peers stay at 8"),
    (limits, "Default options and a limit of 1 GiB, while the peers have none"),
    (servers, "As servers run it, with default options"),
    (threads, "Many threads, with default options, and many arenas"),
    (fitted, "A min_size that holds the cycle, which the peers are offered too"),
    (memory, "Resident memory"),
    (connections, "Children, and free"),
    (sizes, "Large objects"),
    (functions, "Every allocating function, 200 calls and a reset"),
    (features, "Features"),
    (containers, "C++ containers: fill, destroy and reset, for each element"),
    (rolling, "The rolling arena: two threads enter, allocate 16 times and leave"),
    (memtable, "The manual's memtable: four writers, and a new table every 4 MiB"),
    (parsers, "Parsing a document and disposing of it"),
    (libraries, "Libraries that free as they go, on an arena that recycles"),
)]
