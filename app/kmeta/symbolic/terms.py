"""Terms: integers that depend on a thread, a lane or a loop's trip, in exact arithmetic.

A term is a constant plus a weighted sum of atoms. An atom is a variable, or a function of other
terms that is not linear. Atoms are interned, so equal parts cancel, and a term that is used a
thousand times is stored once. Every term knows an interval that holds it for all values of its
variables, and most questions fold away on that alone, while the term is being built.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, ClassVar, Literal, NamedTuple, Self
from weakref import WeakValueDictionary

from kmeta.core.limits import MAX_TERM_DEPTH

# The most threads that see one value of a variable. A Triton program counts as a block.
Sharing = Literal["thread", "block", "grid"]

_SHOWN_DEPTH = 4
_serials = count()
_interned: "WeakValueDictionary[tuple[object, ...], Node]" = WeakValueDictionary()


class TooDeepError(Exception):
    """A term nests past the limit, which keeps every walk over it within Python's stack."""


class Node:
    """An atom or a condition. There is one of each, so `is` compares them."""

    __slots__ = ("__weakref__", "depth", "is_transparent", "operands", "serial", "variables")

    # How it prints, with a place for each operand.
    FORM: ClassVar[str]

    operands: tuple[Any, ...]
    variables: "frozenset[Variable]"
    # Each takes the operands. `apply` gives the value from theirs, which are numbers or NumPy
    # arrays. `rebuilt` is the same function of other operands, folded anew.
    apply: Callable[..., Any]
    rebuilt: Callable[..., Any]

    def __init__(self, *operands: Any) -> None:
        self.operands, self.serial = operands, next(_serials)
        inner = self.inner_nodes()
        self.variables = frozenset().union(*(node.variables for node in inner))
        # Whether reasoning can see into all of it.
        self.is_transparent: bool = all(node.is_transparent for node in inner)
        self.depth: int = 1 + max((node.depth for node in inner), default=0)
        if self.depth > MAX_TERM_DEPTH:
            raise TooDeepError

    @classmethod
    def of(cls, *operands: Any) -> Self:
        key = (cls, *operands)
        if (node := _interned.get(key)) is None:
            node = _interned[key] = cls(*operands)
        assert isinstance(node, cls)
        return node

    def inner_nodes(self) -> list["Node"]:
        nodes: list[Node] = []
        for operand in self.operands:
            if isinstance(operand, Term):
                nodes += [atom for atom, _ in operand.parts]
            elif isinstance(operand, Node):
                nodes.append(operand)
        return nodes

    def text(self, text_of: "Callable[[Node], str]") -> str:
        """`text_of` gives that of each node inside."""
        return self.FORM.format(*(_operand_text(operand, text_of) for operand in self.operands))

    def __repr__(self) -> str:
        return _brief(self, _SHOWN_DEPTH)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of, self.operands


class Atom(Node):
    __slots__ = ("high", "low")

    interval: Callable[..., tuple[int, int]]

    def __init__(self, *operands: Any) -> None:
        super().__init__(*operands)
        self.low, self.high = self.interval(*operands)

    @property
    def term(self) -> "Term":
        return Term(0, ((self, 1),))

    def facts(self) -> Sequence["Term"]:
        """Terms that are never negative, and tie the atom to its operands."""
        return ()

    def cases(self, value_of: Callable[["Term"], int]) -> Sequence[Any]:
        """Conditions of which one always holds, to choose from where `facts` leave a doubt.

        The one that holds at the given values of the operands fixes the atom linearly.
        """
        return ()


class Unknown(NamedTuple):
    """Why a value is not known, as the end of "it depends on …", and what would make it known."""

    source: str
    remedy: str = ""
    # The argument whose `value_range` bounds it.
    ranged_argument: str | None = None


class Variable(Atom):
    """Takes every value from `low` to `high` or, if it is `unknown`, some of them.

    `loop_depth` counts the loops in which it may change from trip to trip.
    """

    __slots__ = ("loop_depth", "name", "sharing", "unknown")

    def __init__(
        self,
        low: int,
        high: int,
        unknown: Unknown | None = None,
        loop_depth: int = 0,
        name: str = "",
        sharing: Sharing = "thread",
    ) -> None:
        self.operands, self.serial, self.depth = (), next(_serials), 0
        self.variables, self.is_transparent = frozenset([self]), True
        self.low, self.high, self.unknown, self.loop_depth = low, high, unknown, loop_depth
        self.name, self.sharing = name or ("index" if unknown is None else "unknown"), sharing

    def text(self, text_of: Callable[[Node], str]) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return Variable, (self.low, self.high)


class Term:
    """`parts` are in the order of their atoms' serials, and no weight is 0."""

    __slots__ = ("constant", "high", "low", "parts")

    def __init__(self, constant: int = 0, parts: tuple[tuple[Atom, int], ...] = ()) -> None:
        self.constant, self.parts = constant, parts
        low = high = constant
        for atom, weight in parts:
            if weight > 0:
                low += weight * atom.low
                high += weight * atom.high
            else:
                low += weight * atom.high
                high += weight * atom.low
        self.low, self.high = low, high

    @property
    def variables(self) -> frozenset[Variable]:
        return frozenset().union(*(atom.variables for atom, _ in self.parts))

    @property
    def is_transparent(self) -> bool:
        return all(atom.is_transparent for atom, _ in self.parts)

    @property
    def is_fixed(self) -> bool:
        return self.low == self.high

    @property
    def lone_atom(self) -> Atom | None:
        """The atom that is the whole term."""
        is_lone = not self.constant and len(self.parts) == 1 and self.parts[0][1] == 1
        return self.parts[0][0] if is_lone else None

    def is_multiple_of(self, divisor: int) -> bool:
        """Whether its form shows that."""
        return not any(number % divisor for number in (self.constant, *(w for _, w in self.parts)))

    def weight_of(self, atom: Atom) -> int:
        return next((weight for part, weight in self.parts if part is atom), 0)

    def without(self, atom: Atom) -> "Term":
        return Term(self.constant, tuple(part for part in self.parts if part[0] is not atom))

    def plus(self, other: "Term", factor: int) -> "Term":
        """This term, and `factor` times the other."""
        constant = self.constant + factor * other.constant
        if not other.parts:
            return Term(constant, self.parts)
        weights = dict(self.parts)
        for atom, weight in other.parts:
            weights[atom] = weights.get(atom, 0) + factor * weight
        return weighted_sum(constant, weights.items())

    def __add__(self, other: "Term | int") -> "Term":
        if isinstance(other, int):
            return Term(self.constant + other, self.parts)
        return self.plus(other, 1)

    def __sub__(self, other: "Term | int") -> "Term":
        return self + -other if isinstance(other, int) else self.plus(other, -1)

    def __mul__(self, factor: int) -> "Term":
        if factor == 1:
            return self
        parts = tuple([(atom, weight * factor) for atom, weight in self.parts]) if factor else ()
        return Term(self.constant * factor, parts)

    def __neg__(self) -> "Term":
        return self * -1

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Term):
            return NotImplemented
        return self.constant == other.constant and self.parts == other.parts

    def __hash__(self) -> int:
        return hash((self.constant, self.parts))

    def text(self, text_of: Callable[[Node], str]) -> str:
        signed = [
            (weight, text_of(atom) if abs(weight) == 1 else f"{abs(weight)}*{text_of(atom)}")
            for atom, weight in self.parts
        ]
        if self.constant or not signed:
            signed.append((self.constant, str(abs(self.constant))))
        text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in signed)
        return ("-" if signed[0][0] < 0 else "") + text[3:]

    def __repr__(self) -> str:
        return self.text(repr)

    def __reduce__(self) -> tuple[Any, ...]:
        return weighted_sum, (self.constant, self.parts)


ZERO, ONE = Term(0), Term(1)


def weighted_sum(constant: int, parts: Iterable[tuple[Atom, int]]) -> Term:
    """The atoms must all differ."""
    kept = [part for part in parts if part[1]]
    kept.sort(key=lambda part: part[0].serial)
    return Term(constant, tuple(kept))


def variable_below(
    extent: int, loop_depth: int = 0, name: str = "", sharing: Sharing = "thread"
) -> Term:
    """A variable from 0 to `extent` - 1, or 0 where there is no other value."""
    return Variable(0, extent - 1, None, loop_depth, name, sharing).term if extent > 1 else ZERO


def by_age(variables: Iterable[Variable]) -> list[Variable]:
    """A fixed order, so that the same question always gets the same witness."""
    return sorted(variables, key=lambda variable: variable.serial)


def nodes_under(*roots: Node | Term) -> list[Node]:
    """Each node once, the oldest first."""
    waiting = [node for root in roots for node in nodes_in(root)]
    found = set(waiting)
    while waiting:
        for node in waiting.pop().inner_nodes():
            if node not in found:
                found.add(node)
                waiting.append(node)
    return sorted(found, key=lambda node: node.serial)


def nodes_in(subject: Node | Term) -> list[Node]:
    return [atom for atom, _ in subject.parts] if isinstance(subject, Term) else [subject]


def _operand_text(operand: object, text_of: Callable[[Node], str]) -> str:
    if isinstance(operand, Term):
        return operand.text(text_of)
    return text_of(operand) if isinstance(operand, Node) else str(operand)


def _brief(node: Node, depth: int) -> str:
    """Written out in full, a term that shares its parts could take gigabytes."""
    if not depth and node.operands:
        return "…"
    return node.text(lambda inner: _brief(inner, depth - 1))
