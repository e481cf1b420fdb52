"""Whole numbers, and lists of them, as people type them."""

import re

from kmeta.core.text import quoted


class NotationError(Exception):
    """A typing mistake, which each face reports in its own way.

    `field` is the option or the field that it is in. `place` is its position among the arguments.
    """

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.field = cause, field
        self.place: int | None = None


class Numbers:
    """Reads plain numbers."""

    def is_integer(self, text: str) -> bool:
        """Whether it is meant as one."""
        return re.match(r"[+-]?\d", text) is not None

    def integer(self, text: str) -> int:
        return read_integer(text)

    def integers(self, text: str) -> list[int]:
        return read_integers(text)


def list_items(text: str) -> list[str]:
    """Takes `8,8`, and `(8, 8)`, `(8,)` or `torch.Size([8, 8])` as Python prints them."""
    inner = text.strip().removeprefix("torch.Size").strip("()[]").strip().removesuffix(",")
    return re.split(r"\s*,\s*|\s+", inner) if inner else []


def read_integer(text: str) -> int:
    if re.fullmatch(r"[+-]?0[xX][0-9a-fA-F]{1,32}", text):
        return int(text, 16)
    if whole := re.fullmatch(r"([+-]?(?:0|[1-9][0-9]{0,39}))(\.0{0,2})?", text):
        return int(whole[1])
    # A leading zero may mean hexadecimal or octal, and 4.000 or 4,096 may mean thousands.
    wish = "such as 640 or 0x280, with no leading zero or separator"
    raise NotationError(f"{quoted(text)} is not a whole number {wish}")


def read_integers(text: str) -> list[int]:
    if not text:
        raise NotationError("the value is empty; write () for no axes")
    return [read_integer(item) for item in list_items(text)]
