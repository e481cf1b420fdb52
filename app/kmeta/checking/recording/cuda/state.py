"""What all the calls of one process share."""

from dataclasses import dataclass, field

from kmeta.checking.recording.channel import Channel
from kmeta.checking.recording.contents import Contents, MadeUp
from kmeta.checking.recording.cuda.allocations import Allocation, Allocations
from kmeta.checking.recording.cuda.device import Gpu
from kmeta.checking.recording.cuda.graphs import Graphs
from kmeta.checking.recording.ledger import Ledger, ReadBack
from kmeta.checking.recording.stacks import Stack

_READS_ARE_UNSEEN = (
    "A kernel may write memory that the host can read in place. kmeta cannot see such reads, so it "
    "takes the numbers of later launches as given."
)


@dataclass
class ProcessState:
    channel: Channel
    ledger: Ledger
    gpu: Gpu
    allocations: Allocations = field(default_factory=Allocations)
    graphs: Graphs = field(default_factory=Graphs)
    # The first copy of made-up results, or the first of made-up integers once there is one.
    read_back: ReadBack | None = None
    # Whether a kernel may have written variables that have not been used yet.
    has_written_anywhere: bool = False

    def note_read_back(self, made_up: MadeUp, stack: Stack) -> None:
        holds_integers = made_up == MadeUp.INTEGERS
        if made_up and (self.read_back is None or holds_integers > self.read_back.holds_integers):
            self.read_back = ReadBack(stack, holds_integers)

    def spoil(self, allocation: Allocation, made_up: MadeUp) -> None:
        """Something that was skipped may have written it."""
        held = allocation.held
        allocation.held = (held if isinstance(held, Contents) else held.given_up()).spoilt(made_up)
        if allocation.is_on_host:
            self.ledger.notes[_READS_ARE_UNSEEN] = None

    def spoil_all(self, made_up: MadeUp) -> None:
        self.has_written_anywhere = True
        for allocation in self.allocations.live:
            self.spoil(allocation, made_up)
