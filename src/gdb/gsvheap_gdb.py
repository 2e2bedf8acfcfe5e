"""gdb commands for gsvheap: `source` this file, then see `help gsv`.

They only read memory, so they work on a core file too. They need the library's debugging
information. The library keeps no list of its arenas; they are found by their pointers to a pool.
"""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# Untyped on purpose: the published stubs lack parts of this API.
gdb: Any = importlib.import_module("gdb")
GdbCommand: Any = gdb.Command

KINDS = ["arena", "arena", "shared arena", "child arena", "lane", "child arena"]
ORIGINS = ["a run", "its own mapping", "the source", "malloc", "malloc", "the arena itself",
           "another arena", "the caller"]
FAILURES = ["none", "arena limit", "too large", "pool limit", "no memory", "invalid"]
SHARED, CHILD, BARE = 2, 3, 5
IS_CHILD, WITHDRAWN = 1, 4
PIECE = 6
NO_LIMIT = 2**64 - 1
CHUNK = 16 << 20
LARGEST_REGION = 1 << 40  # a larger one is a sanitizer's shadow


def at(address: int, type_name: str) -> Any:
    return gdb.Value(address).cast(gdb.lookup_type(type_name).pointer()).dereference()


def offset_of(type_name: str, member: str) -> int:
    return int(gdb.lookup_type(type_name)[member].bitpos) // 8


def child_at(arena: int) -> Any:
    return at(arena - offset_of("struct gsv_child", "arena"), "struct gsv_child")


def quoted(characters: Any) -> str:
    raw = bytes(gdb.selected_inferior().read_memory(characters.address, characters.type.sizeof))
    return repr(raw.partition(b"\0")[0].decode(errors="backslashreplace"))


@dataclass
class Block:
    start: int
    size: int
    filled: int
    origin: int
    role: str

    def __str__(self) -> str:
        return (f"{self.start:#16x} {self.size:12} {self.filled:12}  "
                f"{self.role}, {ORIGINS[self.origin]}")


class Arena:
    """An arena of any kind, by the address of its gsv_owner."""

    def __init__(self, owner: int) -> None:
        self.owner = at(owner, "struct gsv_owner")
        self.kind = int(self.owner["type"])
        type_name = "struct gsv_shared" if self.kind == SHARED else "struct gsv_single"
        self.address = owner - offset_of(type_name, "owner")
        self.value = at(self.address, type_name)
        self.rules = (self.owner["above"] if self.kind == BARE else self.owner)["rules"]
        self.held = self.blocks()[0].size if self.kind == BARE else int(self.owner["total"])

    def block(self, header: Any, role: str) -> Block:
        start, filled = int(header), int(header["fill"])
        if self.kind == SHARED and role != "own":
            block = at(start, "struct gsv_shared_block")
            cursor = int(block["cursor"])
            claimed = cursor if cursor <= int(block["capacity"]) else int(block["rest"])
            filled = int(block["start"]) + claimed - start
        elif role == "current":
            filled = int(self.value["head"]["range"]["next"]) - start
        return Block(start, int(header["size"]), filled, int(header["origin"]), role)

    def blocks(self) -> list[Block]:
        if self.kind == BARE:
            start, space = int(child_at(self.address)["start"].address), self.value["head"]["range"]
            return [Block(start, int(space["end"]) - start, int(space["next"]) - start, PIECE,
                          "current")]
        newest = self.owner["newest"]
        current = int(newest)
        found = []
        if self.kind == SHARED:
            current = int(at(current, "struct gsv_shared_block")["current"])
        else:
            found += [self.block(spare, "spare") for spare in follow(self.value["spares"])]
        found += [self.block(header, "current" if int(header) == current else "earlier")
                  for header in follow(newest) if int(header["size"])]
        return found + [self.block(entry["block"], "own") for entry in follow(self.value["entries"])
                        if int(entry["block"]) and int(entry["capacity"])]

    def is_live(self) -> bool:
        """Whether this is an arena, and not the remains of one or some other use of a pool."""
        if (self.kind >= BARE or self.held > int(self.owner["limit"])
                or int(self.owner["failure"]) >= len(FAILURES)
                or not int(self.owner["rules"]["min_blocks"])):
            return False
        if self.kind == CHILD and int(child_at(self.address)["node"]["state"]) & WITHDRAWN:
            return False
        blocks = self.blocks()
        return 0 < sum(block.size for block in blocks) <= self.held and all(
            block.origin < len(ORIGINS) and 0 < block.filled <= block.size for block in blocks)

    def bare_children(self) -> Iterator["Arena"]:
        """They have no pointer to a pool yet."""
        for link in follow(self.owner["cleanups"].cast(gdb.lookup_type("gsv_link").pointer()),
                           "next"):
            child = at(int(link), "struct gsv_child")
            if (int(child["node"]["state"]) & (IS_CHILD | WITHDRAWN) == IS_CHILD
                    and int(child["arena"]["owner"]["type"]) == BARE):
                yield Arena(int(child["arena"]["owner"].address))

    def figure(self, name: str, if_bare: int = 0) -> int:
        return if_bare if self.kind == BARE else int(self.owner[name])

    def __str__(self) -> str:
        account = int(self.rules["account"])
        name = quoted(self.rules["pool"]["accounts"]["of"][account]["name"])
        name = {0: "(unnamed)", 1: "(other names)"}.get(account, name)
        pointer = "gsv_shared" if self.kind == SHARED else "gsv_arena"
        return f"{KINDS[self.kind]} {name} at ({pointer} *) {self.address:#x}"


def follow(node: Any, link: str = "older") -> Iterator[Any]:
    seen = set()
    while int(node):
        if int(node) in seen:
            raise ValueError("a list that loops")
        seen.add(int(node))
        yield node
        node = node[link]


def regions() -> Iterator[tuple[int, int]]:
    if gdb.selected_inferior().connection.type == "core":
        text, pattern = gdb.execute("info files", to_string=True), r"(0x\w+) - (0x\w+) is load"
    else:
        text = gdb.execute("info proc mappings", to_string=True)
        pattern = r"(0x\w+) +(0x\w+) +0x\w+ +0x\w+ +rw"
    for start, end in re.findall(pattern, text):
        if int(end, 16) - int(start, 16) < LARGEST_REGION:
            yield int(start, 16), int(end, 16)


def pools() -> list[int]:
    listings = gdb.lookup_static_symbol("gsv_pool_listings").value()
    words = gdb.selected_inferior().read_memory(listings.address, listings.type.sizeof)
    return [int(gdb.parse_and_eval("&gsv_the_default_pool"))] + [
        word % 2**56 for word in memoryview(bytes(words)).cast("Q") if word >> 63]


def arenas() -> Iterator[Arena]:
    """Every arena that holds memory."""
    pattern = re.compile(b"|".join(re.escape(pool.to_bytes(8, "little")) for pool in pools()))
    offset = offset_of("struct gsv_owner", "rules") + offset_of("struct gsv_rules", "pool")
    for first, end in regions():
        for start in range(first, end, CHUNK):
            try:
                memory = bytes(gdb.selected_inferior().read_memory(start, min(CHUNK, end - start)))
            except gdb.MemoryError:
                continue
            for match in pattern.finditer(memory):
                try:
                    arena = Arena(start + match.start() - offset)
                    if arena.is_live():
                        yield arena
                        yield from arena.bare_children()
                except (gdb.MemoryError, ValueError, OverflowError):
                    continue


def show_arena(argument: str) -> None:
    """Print an arena's figures and blocks.
    Usage: gsv arena EXPRESSION, a gsv_arena or a gsv_shared, or a pointer to one"""
    value = gdb.parse_and_eval(argument)
    if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
        value = value.dereference()
    types = {"gsv_arena": "struct gsv_single", "gsv_shared": "struct gsv_shared"}
    type_name = types.get(value.type.strip_typedefs().unqualified().tag)
    if not type_name:
        raise gdb.GdbError(f"{argument} is neither a gsv_arena nor a gsv_shared")
    arena = Arena(int(value.address) + offset_of(type_name, "owner"))
    if int(arena.rules["pool"]) == 0:
        raise gdb.GdbError(f"{argument} is destroyed, or was never initialised")
    cycle_peak, limit = max(arena.figure("cycle_peak"), arena.held), arena.figure("limit", NO_LIMIT)
    print(arena)
    print(f"held {arena.held}, cycle peak {cycle_peak}, "
          f"peak {max(arena.figure('earlier_peak'), cycle_peak)}, "
          f"limit {'none' if limit == NO_LIMIT else limit}, "
          f"failure {FAILURES[arena.figure('failure')]}, "
          f"pool {quoted(arena.rules['pool']['name'])}")
    print(f"{'block':>16} {'size':>12} {'filled':>12}", *arena.blocks(), sep="\n")


def show_arenas(_: str) -> None:
    """List the arenas that hold memory, the largest first.
    Usage: gsv arenas"""
    for arena in sorted(arenas(), key=lambda arena: -arena.held):
        print(f"{arena.held:12}  {arena}")


def show_owner(argument: str) -> None:
    """Say which arena owns an address: the innermost first, if its block is part of another's.
    Usage: gsv owner EXPRESSION"""
    address = int(gdb.parse_and_eval(f"(unsigned long)({argument})"))
    owners = [(block, arena) for arena in arenas() for block in arena.blocks()
              if block.start <= address < block.start + block.size]
    for block, arena in sorted(owners, key=lambda found: found[0].size):
        offset = address - block.start
        print(f"{address:#x} is {offset} bytes into a block of {block.size}"
              f"{'' if offset < block.filled else ', not yet handed out,'} of the {arena}")
    if not owners:
        print(f"{address:#x} is in no arena")


class Command(GdbCommand):  # type: ignore[misc]
    """Look at gsvheap's arenas."""

    def __init__(self, name: str, action: Any = None) -> None:
        self.action = action
        self.__doc__ = re.sub(r"\n +", "\n", (action or Command).__doc__ or "")
        super().__init__(name, gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION, action is None)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        if not self.action:
            gdb.execute("help gsv")
        elif not gdb.lookup_static_symbol("gsv_pool_listings"):
            raise gdb.GdbError("gsvheap is not loaded, or has no debugging information")
        else:
            try:
                self.action(argument)
            except (gdb.error, ValueError) as error:
                raise gdb.GdbError(f"gsv: {error}") from error


Command("gsv")
Command("gsv arena", show_arena)
Command("gsv arenas", show_arenas)
Command("gsv owner", show_owner)
