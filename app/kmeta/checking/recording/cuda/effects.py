"""The memory that one launch reaches: what is known of it before, and what the launch leaves."""

from collections.abc import Iterable
from typing import NamedTuple

from kmeta.checking.recording.contents import Contents, MadeUp
from kmeta.checking.recording.cuda.allocations import Allocation, Pending
from kmeta.checking.recording.cuda.code import KernelCode
from kmeta.checking.recording.cuda.modules import Module
from kmeta.checking.recording.cuda.outputs import MOST_DEPTH, Effort, PendingOutput, SkippedLaunch
from kmeta.checking.recording.cuda.plans import Plan
from kmeta.checking.recording.cuda.shapes import Holder
from kmeta.checking.recording.cuda.state import ProcessState
from kmeta.core.limits import MAX_KEPT_ALLOCATION_BYTES, MAX_TABLE_VALUES

# No more can be given as values.
_MOST_INPUT_BYTES = 8 * MAX_TABLE_VALUES


class Effects(NamedTuple):
    state: ProcessState
    module: Module
    arrays: tuple[Allocation | None, ...]

    def allocation_of(self, holder: Holder) -> Allocation | None:
        """None unless it is live."""
        if isinstance(holder, str):
            return self.module.variable(holder, self.state)
        found = self.arrays[holder] if holder < len(self.arrays) else None
        return found if found is not None and found.freed_at is None else None

    def may_be_known(self, holder: Holder) -> bool:
        """With no work."""
        if (found := self.allocation_of(holder)) is None or not isinstance(found.held, Contents):
            return found is not None
        return not found.held.is_made_up if found.is_on_host else found.held.is_known

    def known_among(self, holders: Iterable[Holder]) -> dict[Holder, Contents]:
        pairs = ((holder, self.allocation_of(holder)) for holder in holders)
        known = ((holder, found.known(self.state.channel)) for holder, found in pairs if found)
        return {holder: contents for holder, contents in known if contents is not None}

    def spoil_all_in_reach(self, code: KernelCode) -> None:
        for holder in (*range(len(self.arrays)), *code.ptx.variables):
            if (found := self.allocation_of(holder)) is not None:
                self.state.spoil(found, MadeUp.INTEGERS)

    def apply(self, plan: Plan, arguments: bytes, effort: Effort) -> None:
        if plan.usage.writes_anywhere:
            self.state.spoil_all(MadeUp.INTEGERS)
            return
        may_compute = not plan.aliases and effort.allows(plan.shape.code)
        skipped = None
        for holder, made_up in plan.written:
            if (found := self.allocation_of(holder)) is None:
                continue
            is_small = found.size_bytes <= MAX_KEPT_ALLOCATION_BYTES
            if may_compute and made_up == MadeUp.INTEGERS and isinstance(holder, int) and is_small:
                skipped = skipped or SkippedLaunch(plan, arguments, self._inputs(plan), effort)
                self._leave(
                    found, PendingOutput(skipped, holder, found.snapshot(self.state.channel))
                )
            else:
                self.state.spoil(found, made_up)

    def _inputs(self, plan: Plan) -> dict[Holder, Contents | Pending]:
        pairs = ((holder, self.allocation_of(holder)) for holder in plan.readable)
        return {
            holder: found.snapshot(self.state.channel)
            for holder, found in pairs
            if found is not None and found.size_bytes <= _MOST_INPUT_BYTES
        }

    def _leave(self, allocation: Allocation, output: PendingOutput) -> None:
        if not allocation.is_on_host:
            allocation.held = output if output.depth <= MOST_DEPTH else output.given_up()
        # The host may read it at any time, so it cannot wait.
        elif (contents := output.resolved()).is_known:
            self.state.channel.write(allocation.address, contents.to_bytes())
            allocation.held = Contents.unwritten(allocation.size_bytes)
        else:
            self.state.spoil(allocation, MadeUp.INTEGERS)
