"""Reading a user's isl map, without the liberties that isl's parser takes."""

import re

import islpy as isl

from kmeta.analysis.expressions.parser import NAME_PATTERN
from kmeta.core.errors import malformed
from kmeta.core.text import quoted

# isl stops at a NUL, skips "#" comments and ignores whatever follows the closing brace.
_STRAY = re.compile(r"[^A-Za-z0-9_\s\[\](){},;:<>=!+\-*/%^&|'\\?]", re.ASCII)
_ONE_MAP = re.compile(r"[^{}]*\{[^{}]*\}\s*")
_EXAMPLE = "{ [t] -> A[x] : 32t <= x < 32t + 32 }"


def read_relation(text: str) -> tuple[isl.Map, list[str]]:
    """The map with its parameters made inputs and no names left, and the inputs' names."""
    if stray := _STRAY.search(text):
        raise malformed(f"position {stray.start() + 1}: isl has no use for {quoted(stray[0])}")
    if not _ONE_MAP.fullmatch(text):
        raise malformed(f"a relation is one pair of braces and nothing after it, as {_EXAMPLE}")
    if not _has_outer_arrow(text.partition("{")[2]):
        raise malformed(f"this is a set; a relation maps tiles to elements, as {_EXAMPLE}")
    if re.search(r"\brat\s*:", text, re.IGNORECASE):
        raise malformed("a relation is over integers, so it cannot be marked 'rat'")
    try:
        relation = isl.Map(text)
    except isl.Error:
        raise malformed(
            "isl cannot read the relation; it must be affine and map tile coordinates to the "
            f"elements of one array, as {_EXAMPLE}"
        ) from None
    parameters, inputs = isl.dim_type.param, isl.dim_type.in_
    relation = relation.flatten()
    written = [
        relation.get_dim_name(side, position)
        for side in (inputs, parameters)
        for position in range(relation.dim(side))
    ]
    relation = relation.move_dims(
        inputs, relation.dim(inputs), parameters, 0, relation.dim(parameters)
    )
    return relation.reset_tuple_id(inputs).reset_tuple_id(isl.dim_type.out), _usable(written)


def _has_outer_arrow(body: str) -> bool:
    """isl would read a set, even a set of pairs, as a map with no inputs."""
    depth = 0
    for token in re.findall(r"\[|\]|->", body):
        depth += {"[": 1, "]": -1}.get(token, 0)
        if token == "->" and not depth:
            return True
    return False


def _usable(written: list[str | None]) -> list[str]:
    """Each name as written, or t0, t1 and so on where it is missing or no plain name."""
    names: list[str] = []
    for position, name in enumerate(written):
        if name is None or not re.fullmatch(NAME_PATTERN, name) or name in names:
            name = f"t{position}"
            while name in written or name in names:
                name += "_"
        names.append(name)
    return names
