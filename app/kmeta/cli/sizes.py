"""The sizes that `--for` names, and numbers that are written as arithmetic on them."""

import re
from collections.abc import Iterable, Mapping, Sequence

import click

from kmeta.core.text import quoted, suggestion
from kmeta.notation.numbers import NotationError, Numbers, read_integer, read_integers

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_RANGE = re.compile(r"(.+?)\.\.(.+?)(?::(.+))?", re.DOTALL)
_FUNCTIONS = ("min", "max")
_RESERVED = (*_FUNCTIONS, "true", "false", "inf", "nan")
_FORMS = "NAME=LO..HI, NAME=LO..HI:STEP or a list such as NAME=1,2,8"


class Arithmetic(Numbers):
    """Also reads index expressions, in which each size is a constant."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self._sizes = sizes

    def is_integer(self, text: str) -> bool:
        return re.fullmatch(r"[\w\s()+\-*/%,<>&|^.]+", text) is not None

    def integer(self, text: str) -> int:
        text = text.strip()
        return read_integer(text) if _is_plain(text) else self._evaluated(text)

    def integers(self, text: str) -> list[int]:
        inner = text.strip().removeprefix("torch.Size")
        if all(map(_is_plain, re.split(r"[\s,]+", inner.strip("()[] ")))):
            return read_integers(text)
        items = _split(inner)
        while len(items) == 1 and _is_bracketed(items[0]):
            items = _split(items[0][1:-1])
        return list(map(self.integer, items))

    def _evaluated(self, text: str) -> int:
        from kmeta.analysis.expressions.parser import parse_expression

        return parse_expression(text, (), self._sizes).constant


class NameCheck(Arithmetic):
    """Reads for the names alone, since any one choice of sizes may divide by zero."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(dict.fromkeys(names, 1))
        self._used: set[str] = set()

    def check_all_used(self) -> None:
        for name in self._sizes:
            if name not in self._used:
                cause = f"the size {quoted(name)} is used nowhere, so it would change nothing"
                raise click.BadParameter(cause, param_hint="--for")

    def _evaluated(self, text: str) -> int:
        for name in _NAME.findall(text):
            if name not in self._sizes and name.lower() not in _FUNCTIONS:
                hint = suggestion(name, self._sizes)
                cause = f"no --for gives the size {quoted(name)} in {quoted(text)}; {hint}"
                raise NotationError(cause)
            self._used.add(name)
        return 1


def read_sizes(texts: Iterable[str]) -> dict[str, Sequence[int]]:
    sizes: dict[str, Sequence[int]] = {}
    for text in texts:
        name, is_set, given = map(str.strip, text.partition("="))
        if not (is_set and name.isascii() and name.isidentifier()):
            raise _refusal(f"{quoted(text)} should be {_FORMS}")
        if name in sizes:
            raise _refusal(f"the size {quoted(name)} is given twice")
        if name.lower() in _RESERVED:
            raise _refusal(f"{quoted(name)} has a meaning of its own; give the size another name")
        try:
            sizes[name] = _values(given)
        except NotationError as error:
            raise _refusal(f"the size {quoted(name)}: {error.cause}; write {_FORMS}") from None
        if not sizes[name]:
            raise _refusal(f"the size {quoted(name)} has no values: {quoted(given)} is empty")
    return sizes


def _values(text: str) -> Sequence[int]:
    if (ends := _RANGE.fullmatch(text)) is None:
        return read_integers(text) if text else []
    low, high, step = (read_integer(part.strip()) for part in ends.groups("1"))
    if step < 1:
        raise NotationError(f"the step is {step}, and must be at least 1")
    return range(low, high + 1, step)


def _refusal(cause: str) -> click.BadParameter:
    return click.BadParameter(cause, param_hint="--for")


def _is_plain(text: str) -> bool:
    return re.fullmatch(r"([+-]?\d[\w.]*)?", text) is not None


def _split(text: str) -> list[str]:
    """At the commas that are in no brackets. One may follow the last item."""
    items, depth = [""], 0
    for char in text.strip().removesuffix(","):
        depth += (char in "([") - (char in ")]")
        if char == "," and not depth:
            items.append("")
        else:
            items[-1] += char
    return [item.strip() for item in items]


def _is_bracketed(text: str) -> bool:
    """As a whole, which (a+1)/(b+1) is not."""
    depth = 0
    for place, char in enumerate(text):
        depth += (char in "([") - (char in ")]")
        if not depth:
            return place > 0 and place == len(text) - 1
    return False
