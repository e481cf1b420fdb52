"""The verdict on an access, as a result holds it."""

from typing import Literal

from pydantic import Field

from kmeta.core.model import Result


class AccessVerdict(Result):
    """One instruction's reach into one array."""

    argument: str | None = Field(description="Null where the pointer could not be followed.")
    access: Literal["read", "write"]
    file: str | None
    line: int | None
    verdict: Literal["proved", "faulty", "not_proved"]
    reason: str | None = Field(description="The fault's code, or why it is not proved.")
