"""What `describe` answers."""

from typing import Any

from pydantic import Field

from kmeta.core.model import Maybe, Result


class _Figures(Result):
    element_size: Maybe[int] = Field(default=None, description="Bytes.")
    elements: Maybe[int] = None
    mins: Maybe[list[int]] = None
    extents: Maybe[list[int]] = None
    byte_strides: Maybe[list[int]] = None
    begin_offset: Maybe[int] = Field(default=None, description="The lowest byte, from the base.")
    end_offset: Maybe[int] = Field(
        default=None, description="One past the highest byte, from the base."
    )
    gapless: Maybe[bool] = Field(
        default=None, description="No gap and no overlap, in any axis order."
    )
    native: Maybe[dict[str, Any]] = Field(
        default=None, description="Upstream's getters, by its names."
    )


class ArgumentDescription(_Figures):
    """One argument of a kernel."""

    name: str


class DescribeResult(_Figures):
    """A view's layout; for a kernel, its `arguments`; for Beignet's kinds, `native` alone."""

    arguments: Maybe[list[ArgumentDescription]] = None
