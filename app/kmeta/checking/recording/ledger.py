"""All that the processes of one run have done, as far as the report needs it."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from kmeta.checking.recording.proofs import Proof, Prover
from kmeta.checking.recording.stacks import Stack
from kmeta.core.findings import Finding
from kmeta.core.limits import MAX_FINDINGS_PER_CODE
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.launch.model import Launch

PointerState = Literal["live", "freed", "host", "null"]

# So many bytes of contents cost as much as one more launch, towards a kernel's limit.
BYTES_PER_LAUNCH = 1 << 18


class Provenance(NamedTuple):
    """Where the memory behind a pointer came from."""

    state: PointerState
    size_bytes: int = 0
    allocated_at: Stack = ()
    freed_at: Stack = ()


class ReadBack(NamedTuple):
    """A copy that gave the program made-up results."""

    stack: Stack
    holds_integers: bool


@dataclass(eq=False)
class Recorded:
    """One launch that is proved, with the place where it was first made."""

    proof: Proof
    stack: Stack
    # By the name of each array.
    provenances: Mapping[str, Provenance]
    # None once it has been made before any such copy.
    read_back: ReadBack | None


@dataclass(eq=False)
class Entry:
    """Launches that differ in their addresses, their unread floats and their arrays' contents."""

    name: str
    grid: list[int] | None = None
    block: list[int] | None = None
    times: int = 0
    recorded: dict[Recorded, None] = field(default_factory=dict)
    # Why some of them have no proof.
    unproved: str | None = None

    def count(self, recorded: Recorded, read_back: ReadBack | None) -> None:
        self.times += 1
        self.recorded[recorded] = None
        if read_back is None:
            recorded.read_back = None


class CallFault(NamedTuple):
    """A finding that is about a call. Its message and its witness still lack the place."""

    finding: Finding
    stack: Stack
    kernel: str | None
    # If it rests on numbers that came after such a copy.
    read_back: ReadBack | None


class Ledger:
    def __init__(self, prover: Prover, most_launches: int) -> None:
        """`most_launches` are proved of each kernel."""
        self.prover, self.most_launches = prover, most_launches
        self.past_the_cap = (
            f"the kernel has more than {most_launches} distinct ones; raise --max-launches"
        )
        self.entries: dict[Hashable, Entry] = {}
        self.call_faults: dict[Hashable, CallFault] = {}
        # In order, each once.
        self.refusals: dict[str, None] = {}
        self.notes: dict[str, None] = {}
        self.library_calls: Counter[str] = Counter()
        # How many launches came after each copy of made-up results.
        self.launches_after: Counter[ReadBack] = Counter()

    def record(
        self,
        launch: Launch,
        stack: Stack,
        provenances: Mapping[str, Provenance],
        read_back: ReadBack | None,
    ) -> Recorded:
        return Recorded(self.prover.begin(launch), stack, provenances, read_back)

    def count_unproved(self, kernel: Hashable, name: str, reason: str) -> None:
        self.entries.setdefault((kernel, reason), Entry(name, unproved=reason)).times += 1

    def fault(
        self,
        code: str,
        message: str,
        stack: Stack,
        witness: dict[str, Any] | None = None,
        *,
        kernel: str | None = None,
        read_back: ReadBack | None = None,
    ) -> None:
        """The first of its code at each place is kept."""
        key = code, stack, kernel, read_back is None
        if key not in self.call_faults and len(self.call_faults) < MAX_FINDINGS_PER_CODE:
            self.call_faults[key] = CallFault(
                run_finding(code, message, witness), stack, kernel, read_back
            )


def run_finding(code: str, message: str, witness: dict[str, Any] | None = None) -> Finding:
    if code != "use_after_free":
        return finding(code, "", message, witness)
    # Elsewhere it is a warning, as `locate` has only a sanitizer's word for it.
    return finding("bad_free", "", message, witness).model_copy(update={"code": code})
