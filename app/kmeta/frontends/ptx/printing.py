"""What `printf` reads: its format, the values that the format asks for, and any strings."""

import re
from collections.abc import Sequence

from kmeta.frontends.ptx.addresses import touch
from kmeta.frontends.ptx.instructions import Instruction
from kmeta.frontends.ptx.state import Thread
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import Pointee, pointees

FUNCTION = "vprintf"

_CONVERSION = re.compile(rb"%([-+ #0-9.*]*)([hlLzjt]*)(.?)", re.DOTALL)
_PLAIN_LETTERS = b"%aAcdeEfFgGiopuxX"


def check_print(call: Instruction, slots: Sequence[str], thread: Thread) -> None:
    pointers = [thread.registers.get(f"{slot}@0@64") for slot in slots]
    match pointers:
        case [Term() as text, Term() as values]:
            for pointee in pointees(text):
                _check_format(call, pointee, values, thread)
        case _:
            thread.doubt(call, "the arguments of printf could not be followed", is_write=False)


def _check_format(call: Instruction, pointee: Pointee, values: Term, thread: Thread) -> None:
    when, region, offset, _ = pointee
    initial = None if region is None else thread.walk.symbols.initial_bytes(region)
    is_inside = offset.is_fixed and offset.low >= 0
    if initial is None or not is_inside or b"\0" not in initial[offset.low :]:
        thread.doubt(call, "printf's format is no string literal", when, is_write=False)
        return
    text, end_bytes = initial[offset.low :].partition(b"\0")[0], 0
    for flags, length, letter in _CONVERSION.findall(text):
        if letter in (b"s", b"S", b"n"):
            reason = (
                f"printf's %{letter.decode()} follows a pointer, and kmeta does not know how far"
            )
            thread.doubt(call, reason, when, is_write=letter == b"n")
        elif letter not in _PLAIN_LETTERS:
            reason = "printf's format has a conversion that CUDA does not define"
            thread.doubt(call, reason, when, is_write=False)
        is_long = letter not in b"diouxXc" or (length.strip(b"h") and letter != b"c")
        sizes = [4] * flags.count(b"*") + ([] if letter in b"%" else [8 if is_long else 4])
        for size_bytes in sizes:
            end_bytes += -end_bytes % size_bytes + size_bytes
    if end_bytes:
        touch(call, thread, values, Term(end_bytes), is_write=False, when=when)
