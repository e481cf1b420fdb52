"""One launch: whether it starts, which proof covers it, and what it leaves in memory.

A launch is first proved with no contents, which covers all launches of its shape. Only where that
leaves something open is it proved again, once for each of the contents that it is made with.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import prod
from typing import NamedTuple

from kmeta.analysis.occupancy import occupancy_on
from kmeta.checking.recording.channel import Call
from kmeta.checking.recording.contents import Contents, MadeUp
from kmeta.checking.recording.cuda.allocations import Allocation
from kmeta.checking.recording.cuda.code import POINTER_BYTES, KernelCode
from kmeta.checking.recording.cuda.device import Gpu
from kmeta.checking.recording.cuda.documents import Facts, array_numbers, launch_of
from kmeta.checking.recording.cuda.effects import Effects
from kmeta.checking.recording.cuda.modules import Kernel, Modules
from kmeta.checking.recording.cuda.outputs import Effort
from kmeta.checking.recording.cuda.plans import Plan, plan_of
from kmeta.checking.recording.cuda.shapes import (
    Binding,
    Configuration,
    Holder,
    Shape,
    Words,
    masked,
)
from kmeta.checking.recording.cuda.state import ProcessState
from kmeta.checking.recording.cuda.statuses import CallError, Status
from kmeta.checking.recording.ledger import BYTES_PER_LAUNCH, Entry, Recorded
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_ARGUMENTS, MAX_POINTERS
from kmeta.core.text import counted, quoted
from kmeta.kinds.document import Target
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.rules import limits_of

_MOST_REMEMBERED = 1_024


@dataclass
class KnownLaunches:
    """What all the processes of a run share."""

    plans: dict[Shape, Plan] = field(default_factory=dict)
    proof_counts: Counter[KernelCode] = field(default_factory=Counter)
    entry_counts: Counter[KernelCode] = field(default_factory=Counter)
    # The kernels that write memory to which no argument points.
    far_reaching: set[KernelCode] = field(default_factory=set)
    effort: Effort = field(default_factory=Effort)


class _Bound(NamedTuple):
    shape: Shape
    arrays: tuple[Allocation | None, ...]
    # Its key in the ledger.
    listing: tuple[Shape, bytes]


class Launches:
    def __init__(self, state: ProcessState, modules: Modules, known: KnownLaunches) -> None:
        self._state, self._ledger, self._modules, self._known = state, state.ledger, modules, known
        self._bound: dict[object, _Bound] = {}

    def launch(self, call: Call, handle: int, stream: int, *numbers: int) -> None:
        kernel = self._modules.kernels[handle]
        if isinstance(code := kernel.code, KmetaError):
            self._ledger.refusals[f"{quoted(kernel.name)} cannot be proved: {code.detail}"] = None
            self._ledger.count_unproved(kernel.module.code, kernel.name, code.detail)
            self._state.graphs.submit(stream, partial(self._state.spoil_all, MadeUp.INTEGERS))
            return
        cluster = numbers[6:9] if any(numbers[6:9]) else kernel.attributes and kernel.cluster
        configuration = Configuration(
            numbers[:3],
            numbers[3:6],
            cluster if cluster and any(cluster) else None,
            numbers[9],
            kernel.opt_in_bytes,
            kernel.allows_large_clusters,
        )
        if call.waits or len(call.data) != code.argument_bytes:
            self._check_call(call, kernel, code, configuration, is_cooperative=bool(numbers[10]))
            call = call._replace(data=call.data[: code.argument_bytes])
            if (status := _refusal(code, configuration, self._state.gpu)) is not None:
                self._prove(call, kernel, code, configuration)
                raise CallError(status)
        self._state.graphs.submit(stream, partial(self._run, call, kernel, code, configuration))

    def launch_unknown(self, call: Call) -> None:
        message = "this launches a function that is no kernel"
        self._ledger.fault("launch_refused", message, call.stack, {"rule": "no_kernel"})
        raise CallError(Status.INVALID_DEVICE_FUNCTION)

    def _check_call(
        self,
        call: Call,
        kernel: Kernel,
        code: KernelCode,
        configuration: Configuration,
        *,
        is_cooperative: bool,
    ) -> None:
        """The rules that a `launch` document has no place for."""
        fault = partial(self._ledger.fault, stack=call.stack, kernel=code.name)
        if len(call.data) < code.argument_bytes:
            given = counted(len(call.data), "byte")
            fault("arguments_differ", f"the arguments have {given}, not {code.argument_bytes}")
            self._ledger.count_unproved(code, code.name, "their arguments are cut short")
            raise CallError(Status.INVALID_VALUE)
        if is_cooperative and (threads := prod(configuration.block)):
            card = self._state.gpu.card
            demand = kernel.demand(threads, configuration.dynamic_shared_bytes)
            most = occupancy_on(card.architecture, demand).resident * card.multiprocessors
            if (blocks := prod(configuration.grid)) > most > 0:
                message = f"a cooperative launch has {blocks} blocks, and only {most} are resident"
                witness = {"rule": "cooperative_too_large"}
                fault("launch_refused", message, witness=witness, read_back=self._state.read_back)
                self._ledger.count_unproved(code, code.name, "they are refused")
                raise CallError(Status.COOPERATIVE_LAUNCH_TOO_LARGE)

    def _run(self, call: Call, kernel: Kernel, code: KernelCode, config: Configuration) -> None:
        plan, effects = self._prove(call, kernel, code, config)
        if plan is not None:
            effects.apply(plan, call.data, self._known.effort)
        elif code in self._known.far_reaching:
            self._state.spoil_all(MadeUp.INTEGERS)
        else:
            effects.spoil_all_in_reach(code)

    def _prove(
        self, call: Call, kernel: Kernel, code: KernelCode, configuration: Configuration
    ) -> tuple[Plan | None, Effects]:
        """Counts the launch. It has no plan if its kernel has had too many."""
        state, bound = self._state, self._bind(code, configuration, call.data)
        effects = Effects(state, kernel.module, bound.arrays)
        plan = self._plan(bound.shape, call)
        if plan is not None and plan.table_holders:
            binding = Binding(state.allocations, bound.arrays)
            if tables := tuple(_tables(plan, effects, binding)):
                effects = Effects(state, kernel.module, tuple(binding.arrays))
                plan = self._plan(bound.shape._replace(tables=tables), call)
        recorded = None if plan is None else self._recorded(plan, effects, call)
        if state.read_back is not None:
            self._ledger.launches_after[state.read_back] += 1
        if plan is None or recorded is None:
            self._ledger.count_unproved(code, code.name, self._ledger.past_the_cap)
        else:
            self._entry(bound, plan).count(recorded, state.read_back)
        return plan, effects

    def _bind(self, code: KernelCode, configuration: Configuration, data: bytes) -> _Bound:
        listed = masked(data, code.listed_mask)
        key = code, configuration, listed, self._state.allocations.version
        if (bound := self._bound.get(key)) is None:
            if len(self._bound) == _MOST_REMEMBERED:
                self._bound.clear()
            binding = Binding(self._state.allocations)
            shape = Shape(code, configuration, binding.arguments(code, data))
            listing = shape, masked(listed, ~code.needed_mask)
            bound = self._bound[key] = _Bound(shape, tuple(binding.arrays), listing)
        return bound

    def _plan(self, shape: Shape, call: Call) -> Plan | None:
        known, code = self._known, shape.code
        if (plan := known.plans.get(shape)) is None and self._takes(code, 1):
            plan = known.plans[shape] = plan_of(shape, call.data)
            if plan.usage.writes_anywhere or shape.tables:
                known.far_reaching.add(code)
            for variable in plan.aliases.values():
                message = (
                    f"the kernel reaches {quoted(variable)} both by name and through a pointer, "
                    "and kmeta does not look for races between the two"
                )
                self._ledger.fault("not_proved", message, call.stack, kernel=code.name)
        return plan

    def _takes(self, code: KernelCode, launches: int) -> bool:
        if self._known.proof_counts[code] >= self._ledger.most_launches:
            return False
        self._known.proof_counts[code] += launches
        return True

    def _recorded(self, plan: Plan, effects: Effects, call: Call) -> Recorded | None:
        if plan.blind is None:
            plan.blind = self._record(plan, {}, effects, call)
        if plan.is_settled or not any(map(effects.may_be_known, plan.wanted)):
            return plan.blind
        plan.is_settled = plan.blind.proof.is_decided()
        known = {} if plan.is_settled else effects.known_among(plan.wanted)
        if not known:
            return plan.blind
        digests = tuple(known[holder].digest if holder in known else None for holder in plan.wanted)
        if digests not in plan.informed:
            size_bytes = sum(contents.size_bytes for contents in known.values())
            if not self._takes(plan.shape.code, 1 + size_bytes // BYTES_PER_LAUNCH):
                return None
            plan.informed[digests] = self._record(plan, known, effects, call)
        return plan.informed[digests]

    def _record(
        self, plan: Plan, known: dict[Holder, Contents], effects: Effects, call: Call
    ) -> Recorded:
        launch = launch_of(plan.shape, Facts(plan.items, known), call.data)
        binding = Binding(self._state.allocations, effects.arrays)
        by_number = {target.array: binding.provenance(target) for target in plan.shape.targets()}
        provenances = {name: by_number[number] for name, number in array_numbers(launch).items()}
        return self._ledger.record(launch, call.stack, provenances, self._state.read_back)

    def _entry(self, bound: _Bound, plan: Plan) -> Entry:
        if (entry := self._ledger.entries.get(bound.listing)) is None:
            code, (grid, block, *_) = bound.shape.code, bound.shape.configuration
            if plan.first_entry and self._known.entry_counts[code] >= self._ledger.most_launches:
                return plan.first_entry
            self._known.entry_counts[code] += 1
            entry = self._ledger.entries[bound.listing] = Entry(code.name, list(grid), list(block))
            plan.first_entry = plan.first_entry or entry
        return entry


def _tables(plan: Plan, effects: Effects, binding: Binding) -> Iterator[tuple[Holder, Words]]:
    for holder in plan.table_holders:
        allocation = effects.allocation_of(holder)
        size_bytes = allocation.size_bytes if allocation else 0
        is_array = isinstance(holder, int)
        if size_bytes > MAX_POINTERS * POINTER_BYTES or (is_array and size_bytes % POINTER_BYTES):
            continue
        for contents in effects.known_among([holder]).values():
            words = binding.table(contents)
            if 0 < len(words.pointers) <= (MAX_POINTERS if is_array else MAX_ARGUMENTS):
                yield holder, words


@lru_cache(maxsize=_MOST_REMEMBERED)
def _refusal(code: KernelCode, configuration: Configuration, gpu: Gpu) -> Status | None:
    launch = Launch.from_data({"compiled": code.fields["compiled"], **configuration._asdict()})
    outcome = limits_of(launch, code.ptx, code.figures, Target(device=gpu.device))
    for finding in outcome.findings:
        name = (finding.native_error or "").removeprefix("CUDA_ERROR_")
        return Status.__members__.get(name, Status.INVALID_VALUE)
    return None
