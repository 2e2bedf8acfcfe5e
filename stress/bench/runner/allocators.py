"""The allocators in the benchmark, and which of them are each other's peers."""

from __future__ import annotations

from dataclasses import dataclass, replace

TCMALLOC = "libtcmalloc_minimal.so.4"


@dataclass(frozen=True)
class Allocator:
    name: str
    program: str
    preload: str = ""  # the library that replaces malloc
    setting: str = ""
    block: int = 0  # 0 for the allocator's default
    takes_block: bool = False  # whether to look for its best block size
    fitted: bool = False  # whether one of those sizes holds the whole cycle
    adapter: bool = True  # whether its program has the workloads of loops.h

    def given(self, setting: str, block: int = 0) -> Allocator:
        return replace(self, setting=setting, block=block)


Peers = tuple[Allocator, ...]


def on_both_mallocs(name: str, program: str, takes_block: bool = True) -> Peers:
    return (
        Allocator(name, program, takes_block=takes_block),
        Allocator(f"{name} on tcmalloc", program, TCMALLOC, takes_block=takes_block),
    )


def mallocs(program: str) -> Peers:
    return (
        Allocator("glibc", program),
        Allocator("jemalloc", program, "libjemalloc.so.2"),
        Allocator("tcmalloc", program, TCMALLOC),
    )


def under_libraries(program: str) -> Peers:
    """conda-forge's mimalloc 3 does not replace malloc, so Debian's stands in."""
    every = (*mallocs(program), Allocator("mimalloc 2", program, "libmimalloc.so.2"))
    return tuple(replace(peer, adapter=False) for peer in every)


ARENA = Allocator("gsv_arena", "gsv-arena")
CREATED = Allocator("gsv_arena_create", "gsv-created")
RECYCLING = ARENA.given("defaults,recycle")  # aligned as the mallocs that it meets are
SHARED = Allocator("gsv_shared", "gsv-shared")
LANES = Allocator("gsv lanes", "gsv-lane")
DIRECT = Allocator("gsv_shared_alloc_direct", "gsv-direct")
HOOKS = Allocator("gsv hooks", "gsv-hooks")
RECYCLING_HOOKS = HOOKS.given(RECYCLING.setting)
PARSER_HOOKS = Allocator("gsv hooks", "gsv-parse", adapter=False)
LIBRARY_HOOKS = Allocator("gsv hooks", "libraries", setting="recycle", adapter=False)
RESOURCE = Allocator("gsv::arena", "gsv-pmr")
ROLLING = Allocator("gsv_rolling", "gsv-rolling")
MEMTABLE = Allocator("gsv_rolling", "gsv-memtable", adapter=False)

FLOOR = Allocator("floor", "floor")
FETCH_ADD = Allocator("fetch-add", "fetch-add")

MALLOCS = mallocs("malloc")
MIMALLOC = (Allocator("mimalloc heap", "mimalloc"), Allocator("mimalloc", "mimalloc-free"))
OBSTACK = on_both_mallocs("obstack", "obstack")
APR = on_both_mallocs("APR", "apr", takes_block=False)
PMR = on_both_mallocs("pmr", "pmr")
PMR_VIRTUAL = on_both_mallocs("pmr", "pmr-virtual")
PROTOBUF = on_both_mallocs("protobuf", "protobuf")
UPB = tuple(replace(peer, setting=setting, fitted=True)
            for peer in on_both_mallocs("upb", "upb") for setting in ("", "kept"))
FOLLY = on_both_mallocs("folly", "folly")
RWLOCK = (Allocator("pthread_rwlock", "rwlock"),)
MEMTABLES = tuple(replace(peer, name=f"{peer.name}, call_rcu by {by}", setting=by, adapter=False)
                  for peer in mallocs("memtable") for by in ("node", "table"))

# A shared arena competes with what threads can share; the single-threaded one, with everything.
THREAD_SAFE = MALLOCS + MIMALLOC + PROTOBUF + FOLLY
EVERY_PEER = THREAD_SAFE + OBSTACK + APR + PMR + UPB
