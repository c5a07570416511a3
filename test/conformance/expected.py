"""Compares a run's rows with a list of expected failures, in both directions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

#: Why a case is skipped for a runtime whose promise leaves those out. The lists do not name them.
HAS_EMPTY_TENSOR = "it has an empty tensor"


@dataclass(frozen=True)
class Expected:
    """Cases that do not pass, for one reason."""

    outcome: str
    reason: str
    says: str  # Part of each case's message, so that a failure for another reason is noticed.
    cases: str  # Globs, separated by spaces. Every case that one matches must fail in this way.

    def __post_init__(self):
        if self.outcome not in ("skip", "refused", "invalid", "WRONG"):
            raise ValueError(f"{self.outcome} cannot be an expected failure")
        if not (self.reason and self.says and self.cases.split()):
            raise ValueError("an expected failure needs a reason, a message and cases")

    def names(self, case: str) -> bool:
        return any(fnmatchcase(case, glob) for glob in self.cases.split())


def surprises(
    rows: Sequence[dict], listed: Sequence[Expected], inherited: Sequence[Expected] = ()
) -> list[str]:
    """One line for each row that the lists do not predict, and each glob that matches no row.

    `inherited` is the list of a larger run, so its globs need not match here.
    """
    found = []
    for row in rows:
        case, outcome, why = row["case"], row["outcome"], row["why"]
        entries = [entry for entry in (*listed, *inherited) if entry.names(case)]
        if not entries and outcome != "pass":
            found.append(f"{case}: {outcome}, and not listed: {why}")
        for entry in entries:
            if outcome == "pass":
                found.append(f"{case}: passes, but is listed: {entry.reason}")
            elif outcome != entry.outcome or entry.says not in why:
                found.append(
                    f"{case}: {outcome}, but listed as {entry.outcome} with {entry.says!r}: {why}"
                )
    for entry in listed:
        for glob in entry.cases.split():
            if not any(fnmatchcase(row["case"], glob) for row in rows):
                found.append(f"{glob}: is listed, but names no case")
    return found
