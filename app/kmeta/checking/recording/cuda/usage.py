"""What a recorded launch may read and write, whatever its arrays hold."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from kmeta.checking.recording.arrays import BYTES
from kmeta.checking.recording.contents import MadeUp
from kmeta.checking.recording.cuda.documents import array_numbers
from kmeta.checking.recording.cuda.shapes import Holder
from kmeta.core.budget import OutOfWorkError, ProcessorBudget, WorkLimit
from kmeta.core.errors import KmetaError
from kmeta.core.limits import LAUNCH_SECONDS
from kmeta.kinds.launch.lowering import compiled_kernel, lowered
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.tracing import traced
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE
from kmeta.trace.regions import Region
from kmeta.trace.steps import Access, Doubt, Items

# No index into an array is so large, but an address is.
_FAR_BYTES = 1 << 44


@dataclass
class Use:
    """Of one array or variable."""

    reads: set[Items] = field(default_factory=set)
    writes: set[Items] = field(default_factory=set)
    # Whether some offset is as wide as an address, so that this pointer may be no pointer at all.
    has_far_offsets: bool = False

    @property
    def needs_contents(self) -> bool:
        return not self.writes and any(items.is_needed for items in self.reads)

    @property
    def may_hold_pointers(self) -> bool:
        return not self.writes and Items(8, is_float=False, is_needed=True) in self.reads

    @property
    def items(self) -> Items:
        """Those that say most about the array's type."""
        needed = {items for items in self.reads if items.is_needed}
        return min(self.writes or needed or self.reads or [BYTES])

    @property
    def made_up(self) -> MadeUp:
        """What its writes leave."""
        kinds = (MadeUp.FLOATS if items.is_float else MadeUp.INTEGERS for items in self.writes)
        return max(kinds, default=MadeUp.NOTHING)


@dataclass
class Usage:
    uses: dict[Holder, Use]
    # The accesses whose pointer leads to no array.
    untraced_count: int
    writes_anywhere: bool


def usage_of(launch: Launch) -> Usage:
    try:
        with ProcessorBudget(), WorkLimit(LAUNCH_SECONDS):
            return _usage_of(launch)
    except (KmetaError, OutOfWorkError):
        return Usage({}, 0, writes_anywhere=True)


def _usage_of(launch: Launch) -> Usage:
    code, prover = launch.parsed_code(), Prover()
    assert code is not None
    call = replace(lowered(launch, compiled_kernel(launch, code)), is_thorough=True)
    if any(code.mismatches(call)):
        return Usage({}, 0, writes_anywhere=True)
    steps = [step for step in traced(code, call, prover).steps if step.guard is not FALSE]
    numbers = array_numbers(launch)
    holders: dict[Region | None, Holder] = {
        region: numbers[region.name] for region in call.regions() if region.name in numbers
    }
    for key, region in call.variables.items():
        holders.pop(region, None)
        if isinstance(key, tuple) and key[0] is None and region.space in ("global", "const"):
            holders[region] = key[1]
    usage = Usage(defaultdict(Use), 0, writes_anywhere=False)
    for step in steps:
        if isinstance(step, Doubt) and step.region is None and not prover.is_never(step.guard):
            usage.untraced_count += 1
            usage.writes_anywhere |= step.is_write
        elif isinstance(step, Access | Doubt) and step.region in holders:
            use = usage.uses[holders[step.region]]
            items = step.items if isinstance(step, Access) else None
            (use.writes if step.is_write else use.reads).add(items or BYTES)
            if isinstance(step, Access):
                use.has_far_offsets |= max(-step.offset.low, step.offset.high) >= _FAR_BYTES
    usage.uses = dict(usage.uses)
    return usage
