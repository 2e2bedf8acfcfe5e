"""What each kind of row has to reach."""

from __future__ import annotations

from typing import Optional

from model import Goal, Result, Score

MET, TIE, NO_PEER, MISSED = VERDICTS = "met", "tie", "no peer", "MISSED"


def met_if(reached: bool) -> str:
    return MET if reached else MISSED


def within(ratio: Optional[float], bound: float) -> bool:
    return ratio is not None and ratio <= bound


def both(first: Goal, second: Goal) -> Goal:
    def verdict(result: Result) -> str:
        return max(first.verdict(result), second.verdict(result), key=VERDICTS.index)

    return Goal(f"{first.text}, {second.text}", verdict, first.peer or second.peer)


def either(first: Goal, second: Goal) -> Goal:
    def verdict(result: Result) -> str:
        return min(first.verdict(result), second.verdict(result), key=VERDICTS.index)

    return Goal(f"{first.text} or {second.text}", verdict, first.peer or second.peer)


def times(factor: float, peer: str = "") -> Goal:
    """So many times as fast as the named peer, or as the best."""
    def verdict(result: Result) -> str:
        share = result.against(result.best(peer))
        return NO_PEER if share is None else met_if(share * factor <= 1)

    return Goal(f"{factor:g}× {peer or 'peer'}", verdict, peer)


def at_most(bound: float) -> Goal:
    def verdict(result: Result) -> str:
        return met_if(result.subject is not None and result.subject.median <= bound)

    return Goal(f"at most {bound:.3g}", verdict)


def level(ours: Optional[Score], theirs: Optional[Score]) -> str:
    """A tie is a worse median that the spread can explain: the quartiles overlap."""
    if not (ours and theirs):
        return NO_PEER
    if ours.median <= theirs.median:
        return MET
    return TIE if ours.quartiles[0] <= theirs.quartiles[1] else MISSED


def no_loss(peer: str = "") -> Goal:
    return Goal(f"no loss to {peer}" if peer else "no loss",
                lambda result: level(result.subject, result.best(peer)), peer)


NO_LOSS = no_loss()
NEAR_FLOOR = Goal("1.15× floor", lambda result: met_if(within(result.against(result.floor), 1.15)))
REPORTED = Goal("", lambda result: "")
