"""What came of one combination of sizes."""

from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kmeta.checking.sweeps.axes import Sizes
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult

# The last is for sizes that a device might hold, and that this machine cannot.
Obstacle = Literal["refused", "too_large", "beyond_host"]


class Judged(NamedTuple):
    launch: Launch
    result: ValidateResult
    fails: bool
    # The codes that are not shown.
    ignore: Container[str] = ()


class PassedOver(NamedTuple):
    obstacle: Obstacle
    reason: str
    # Equal for two refusals by one rule, whose words may differ with the sizes.
    rule: Hashable = None


@dataclass
class Trial:
    sizes: Sizes
    judged: list[Judged] = field(default_factory=list)
    passed_over: PassedOver | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        return any(judged.fails for judged in self.judged)
