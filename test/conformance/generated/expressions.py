"""Fills the holes of a template. `templates.toml` says what each stands for."""

import random
import re

from .program import TEMPLATES
from .trial import Unfit, Variables


class Expressions:
    def __init__(self, rng: random.Random, templates: dict[str, list[str]]):
        self.rng, self.templates = rng, templates

    def fill(self, template: str, known: Variables, depth: int = 0, subject: str = "") -> str:
        """`subject` is the template's own tensor, if that is given."""
        bound = {}

        def fill_hole(match: re.Match) -> str:
            hole = match[1]
            if hole in "TUO":
                return bound.setdefault(hole, subject or self.variable(hole.lower(), known))
            if hole in "tuLIo":
                return self.variable(hole, known)
            if hole in "ifc":
                return self.number(hole, known, depth)
            if hole in "dD":
                name = bound.get("T") or bound.get("U")
                name = name or bound.setdefault("T", self.variable("t", known))
                rank = max(known[name].dim(), 1)
                axis = str(self.rng.randrange(-rank, rank))
                return bound.setdefault("D", axis) if hole == "D" else axis
            if hole == "N":
                return bound["n"]
            if hole in "npj":
                bound[hole] = self.limited(hole, self.number("i", known, depth + 1))
                return bound[hole]
            return str(self.rng.choice(TEMPLATES["constants"][hole]))

        return re.sub(r"\{(\w+)\}", fill_hole, template)

    def variable(self, kind: str, known: Variables) -> str:
        names = [name for name in known if name[0] == kind]
        if not names:
            raise Unfit
        return self.rng.choice(names[-3:] if self.rng.random() < 0.5 else names)

    def number(self, kind: str, known: Variables, depth: int) -> str:
        exists = any(name[0] == kind for name in known)
        if exists and (depth > 1 or self.rng.random() < (0.2 if kind == "c" else 0.65)):
            return self.variable(kind, known)
        if depth > 2:
            return {"i": "2", "f": "1.5", "c": "(i0 > 1)"}[kind]
        return f"({self.fill(self.rng.choice(self.templates[kind]), known, depth + 1)})"

    def limited(self, hole: str, i: str) -> str:
        forms = {
            "n": [f"abs({i})", f"({i} % 3)", f"max({i}, 0)", i, "2"],
            "p": [f"max({i}, 1)", f"({i} % 3 + 1)", f"(abs({i}) + 1)", "2", "3"],
            "j": ["0", "-1", f"({i} % 2 - 1)", "1"],
        }
        return self.rng.choice(forms[hole])
