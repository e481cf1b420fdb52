"""All that is worked out once for the launches of one shape."""

from dataclasses import dataclass, field

from kmeta.checking.recording.cuda.documents import Facts, launch_of
from kmeta.checking.recording.cuda.shapes import Holder, Shape, host_target, word_at
from kmeta.checking.recording.cuda.usage import Usage, usage_of
from kmeta.checking.recording.ledger import Entry, Recorded
from kmeta.trace.steps import Items

# Below it lie sizes, and no memory.
_LEAST_HOST_ADDRESS = 1 << 16
# Apart from the numbers that a binding gives.
_FIRST_HOST_ARRAY = 1 << 16
_NO_FACTS = Facts({}, {})


@dataclass(eq=False)
class Plan:
    # With the host's pointers that the kernel follows.
    shape: Shape
    usage: Usage
    # The proof with no contents, and those with some, by their digests.
    blind: Recorded | None = None
    informed: dict[tuple[bytes | None, ...], Recorded] = field(default_factory=dict)
    # Where its launches are counted once their kernel has too many entries.
    first_entry: Entry | None = None
    # Whether the proof with no contents has left nothing that contents could decide.
    is_settled: bool = False

    def __post_init__(self) -> None:
        uses = self.usage.uses
        self.items: dict[int, Items] = {
            holder: use.items for holder, use in uses.items() if isinstance(holder, int)
        }
        self.written = [(holder, use.made_up) for holder, use in uses.items() if use.writes]
        # The trace takes a variable and a pointer to it for two arrays.
        self.aliases = {
            target.array: target.variable
            for target in self.shape.targets()
            if target.variable in uses
            and target.array in uses
            and (uses[target.array].writes or uses[target.variable].writes)
        }
        withheld = {*self.aliases, *self.aliases.values(), *dict(self.shape.tables)}
        self.readable: list[Holder] = [
            holder for holder, use in uses.items() if not use.writes and holder not in withheld
        ]
        self.wanted = [holder for holder in self.readable if uses[holder].needs_contents]
        self.table_holders = [
            holder
            for holder in self.readable
            if self.usage.untraced_count and uses[holder].may_hold_pointers
        ]


def plan_of(shape: Shape, arguments: bytes) -> Plan:
    """A word that lies in no allocation is a number, unless the kernel follows it as a pointer."""
    usage, taken = usage_of(launch_of(shape, _NO_FACTS, arguments)), dict(shape.arguments.pointers)
    words = {at: word_at(arguments, at) for at in shape.code.word_offsets if at not in taken}
    for offset, word in sorted(words.items(), key=lambda pair: -pair[1]):
        if usage.untraced_count and (not word or word >= _LEAST_HOST_ADDRESS):
            target = host_target(_FIRST_HOST_ARRAY + offset, word)
            pointers = (*shape.arguments.pointers, (offset, target))
            trial = shape._replace(arguments=shape.arguments._replace(pointers=pointers))
            tried = usage_of(launch_of(trial, _NO_FACTS, arguments))
            use = tried.uses.get(target.array)
            if use and not use.has_far_offsets and tried.untraced_count < usage.untraced_count:
                shape, usage = trial, tried
    return Plan(shape, usage)
