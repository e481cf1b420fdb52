"""Terms and conditions in full, for people. A long part that recurs is named and written once."""

from collections import Counter

from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Node, Term, Variable, nodes_in, nodes_under

_MAX_REPEATED_CHARS = 40


class Printout:
    def __init__(self, *subjects: Cell) -> None:
        # Each says what one name stands for.
        self.legend: list[str] = []
        self._texts: dict[Node, str] = {}
        self._names: Counter[str] = Counter()
        nodes = nodes_under(*subjects)
        uses = Counter(inner for node in nodes for inner in node.inner_nodes())
        uses.update(node for subject in subjects for node in nodes_in(subject))
        for node in nodes:
            self._texts[node] = self._text_of(node, is_repeated=uses[node] > 1)

    def __call__(self, subject: Cell) -> str:
        """Of one of the subjects."""
        if isinstance(subject, Term):
            return subject.text(self._texts.__getitem__)
        return self._texts[subject]

    def _text_of(self, node: Node, *, is_repeated: bool) -> str:
        if isinstance(node, Variable):
            name = self._unused(node.name)
            source = "" if node.unknown is None else f", and stands for {node.unknown.source}"
            self.legend.append(f"{name} is from {node.low} to {node.high}{source}")
            return name
        text = node.text(self._texts.__getitem__)
        if not is_repeated or len(text) <= _MAX_REPEATED_CHARS:
            return text
        name = self._unused("part")
        self.legend.append(f"{name} is {text}")
        return name

    def _unused(self, name: str) -> str:
        """A prime cannot be mistaken for the number of an axis, as in lane_2."""
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}'{self._names[name]}"
