"""Bulk copies, and the stores that complete as they do: later, and in no fixed order.

Only the modifiers that are listed are followed.
"""

from collections.abc import Set

from kmeta.frontends.common.boxes import PIECE_BYTES, piece_demand
from kmeta.frontends.ptx.addresses import address_of, spaces_of, touch
from kmeta.frontends.ptx.clusters import doubt_if_own, doubt_if_past_cluster
from kmeta.frontends.ptx.instructions import Instruction, ValueType
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import equal
from kmeta.symbolic.terms import Term
from kmeta.trace.steps import Demand

_WITH_MBARRIER, _MULTICAST = "mbarrier::complete_tx::bytes", "multicast::cluster"

_SPACES = {"global", "shared", "shared::cta", "shared::cluster"}
_REDUCTIONS = {"and", "or", "xor", "add", "inc", "dec", "min", "max", "noftz"}
_INTEGERS = {f"{letter}{bits}" for letter in "bsu" for bits in (8, 16, 32, 64)}
_TYPES = {*_INTEGERS, "b128", "f16", "bf16", "f32", "f64"}
_ORDERS = {"weak", "relaxed", "release", "mmio", "cta", "cluster", "gpu", "sys"}
_COPIES = {"async", "bulk", "reduce", "prefetch", "L2", "L2::cache_hint", "bulk_group"}
COPY_WORDS = {*_COPIES, _WITH_MBARRIER, _MULTICAST, *_SPACES, *_REDUCTIONS, *_TYPES}
_STORE_WORDS = {"async", "v2", "v4", _WITH_MBARRIER, *_SPACES, *_REDUCTIONS, *_TYPES, *_ORDERS}
_FILL_WORDS = {"bulk", "weak", "shared", "shared::cta"}
# Each has the space of the target, and then that of the source.
_DIRECTIONS = (["shared", "global"], ["shared", "shared"], ["global", "shared"])

_MBARRIER_BYTES = 8
_FILL_UNIT_BYTES = 8


def handler_of(instruction: Instruction) -> Handler | None:
    name, words = instruction.name, instruction.words
    if name == "cp" and _is_form(words, "bulk", COPY_WORDS):
        if "prefetch" in words:
            return _prefetch if spaces_of(instruction) == ["global"] else None
        is_whole = spaces_of(instruction) in _DIRECTIONS and has_completion(instruction)
        return _copy if is_whole else None
    if name in ("st", "red") and _is_form(words, "async", _STORE_WORDS):
        return _store
    return _fill if name == "st" and _is_form(words, "bulk", _FILL_WORDS) else None


def _is_form(words: Set[str], mark: str, allowed: Set[str]) -> bool:
    return mark in words and words <= allowed


def has_completion(copy: Instruction) -> bool:
    """A copy to shared memory reports to an mbarrier, and one to global memory to a group."""
    wanted = _WITH_MBARRIER if spaces_of(copy)[:1] == ["shared"] else "bulk_group"
    return copy.words & {_WITH_MBARRIER, "bulk_group"} == {wanted}


def operands_of(copy: Instruction, thread: Thread, count: int) -> list[str]:
    """`count` of them, and then its mbarrier if it has one. A multicast's mask is checked here."""
    count += _WITH_MBARRIER in copy.words
    needed = count + (_MULTICAST in copy.words)
    operands = copy.expect(needed + ("L2::cache_hint" in copy.words), needed)
    if needed > count:
        doubt_if_past_cluster(copy, thread, operands[count])
    return operands[:count]


def signal(instruction: Instruction, thread: Thread, operand: str) -> None:
    """It counts its bytes on an mbarrier, which lies in the target's space."""
    touch(
        instruction,
        thread,
        address_of(instruction, thread, operand),
        Term(_MBARRIER_BYTES),
        _MBARRIER_BYTES,
        is_write=True,
        reaches=("shared",),
        is_unordered=True,
        is_atomic=True,
    )


def _copy(copy: Instruction, thread: Thread) -> Results:
    target, source, count, *mbarriers = operands_of(copy, thread, 3)
    size_bytes = thread.read(copy, count, ValueType("u", 32))
    _move(copy, thread, source, 1, size_bytes, is_write=False)
    _move(copy, thread, target, 0, size_bytes, is_write=True)
    if "global" not in copy.words:
        doubt_if_own(copy, thread, address_of(copy, thread, target))
    for operand in mbarriers:
        signal(copy, thread, operand)
    return {}


def _prefetch(prefetch: Instruction, thread: Thread) -> Results:
    """The ISA does not say that it may leave its array, so it is held to the rules of a read."""
    source, count = operands_of(prefetch, thread, 2)
    size_bytes = thread.read(prefetch, count, ValueType("u", 32))
    _move(prefetch, thread, source, 0, size_bytes, is_write=False)
    return {}


def _move(
    copy: Instruction, thread: Thread, operand: str, place: int, size_bytes: Term, *, is_write: bool
) -> None:
    touch(
        copy,
        thread,
        address_of(copy, thread, operand, place),
        size_bytes,
        PIECE_BYTES,
        is_write=is_write,
        demands=[] if is_write else [piece_demand(thread.path, "its size", size_bytes)],
        is_unordered=True,
        moves_data="prefetch" not in copy.words,
        is_atomic=is_write and "reduce" in copy.words,
    )


def _store(store: Instruction, thread: Thread) -> Results:
    """st.async and red.async: to shared memory with an mbarrier, or else to global memory."""
    target, _, *mbarriers = operands_of(store, thread, 2)
    size_bytes = store.type_at().bits * store.lanes // 8
    touch(
        store,
        thread,
        address_of(store, thread, target),
        Term(size_bytes),
        size_bytes,
        is_write=True,
        reaches=("shared",) if mbarriers else ("global",),
        is_unordered=True,
    )
    for operand in mbarriers:
        doubt_if_own(store, thread, address_of(store, thread, target))
        signal(store, thread, operand)
    return {}


def _fill(fill: Instruction, thread: Thread) -> Results:
    """st.bulk, which sets shared memory to zero."""
    target, count, _ = fill.expect(3)
    size_bytes = thread.read(fill, count, ValueType("u", thread.flow.bits_of(count)))
    is_ragged = ~equal(modulus(size_bytes, _FILL_UNIT_BYTES), 0)
    touch(
        fill,
        thread,
        address_of(fill, thread, target)._replace(spans_cluster=False),
        size_bytes,
        _FILL_UNIT_BYTES,
        is_write=True,
        reaches=("shared",),
        demands=[Demand(thread.path, is_ragged, "its size", _FILL_UNIT_BYTES)],
        is_unordered=True,
    )
    return {}
