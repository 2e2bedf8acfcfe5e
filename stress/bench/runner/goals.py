"""What each kind of row has to reach."""

from __future__ import annotations

from typing import Optional

from model import Goal, Result

MET, TIE, MISSED, NO_PEER = "met", "tie", "MISSED", "no peer"
NEAR_FLOOR = 1.15
FLAT = 1.25


def met_if(reached: bool) -> str:
    return MET if reached else MISSED


def within(ratio: Optional[float], bound: float) -> bool:
    return ratio is not None and ratio <= bound


def times_the_peer(factor: float) -> Goal:
    def verdict(result: Result) -> str:
        return NO_PEER if result.lead is None else met_if(result.lead >= factor)

    return Goal(f"{factor:g}× peer", verdict)


def at_most(bound: float) -> Goal:
    def verdict(result: Result) -> str:
        return met_if(result.subject is not None and result.subject.median <= bound)

    return Goal(f"at most {bound:.3g}", verdict)


def near_floor(result: Result) -> str:
    return met_if(within(result.against(result.floor), NEAR_FLOOR))


def twice_or_floor(result: Result) -> str:
    return MET if near_floor(result) == MET else times_the_peer(2).verdict(result)


def no_loss(result: Result) -> str:
    """A tie is a worse median that the spread can explain: the quartiles overlap."""
    if not (result.subject and result.best_peer):
        return NO_PEER
    if result.subject.median <= result.best_peer.median:
        return MET
    return TIE if result.subject.quartiles[0] <= result.best_peer.quartiles[1] else MISSED


def growth(result: Result) -> tuple[Optional[float], Optional[float]]:
    """The cost per allocation over that at the usual volume: gsvheap's, and the floor's."""
    usual = result.usual
    if not (usual and usual.floor and result.floor):
        return None, None
    return result.against(usual.subject), result.floor.median / usual.floor.median


def flat(result: Result) -> str:
    """Memory that outgrows a cache slows the floor too, and that much is allowed."""
    ours, floors = growth(result)
    return no_loss(result) if within(ours, FLAT * max(floors or 1, 1)) else MISSED


HEADLINE = Goal("2× peer or 1.15× floor", twice_or_floor)
FLOOR_ONLY = Goal("1.15× floor", near_floor)
NO_LOSS = Goal("no loss", no_loss)
STAYS_FLAT = Goal("flat, no loss", flat)
REPORTED = Goal("", lambda result: "")
