"""Calls of cuBLAS and cuRAND. They succeed and do nothing, so what they may write is made up."""

import re
import struct
from functools import partial

from kmeta.checking.recording.channel import Call
from kmeta.checking.recording.contents import MadeUp
from kmeta.checking.recording.cuda.state import ProcessState

_FLOATS = re.compile(r"float|double|half|Complex|void")
_EIGHT_BYTES = re.compile(
    r"double|size_t|int64_t|long|Complex|Handle_t|Stream_t|Generator_t|\*.*\*"
)
# These only set up or ask, so their answers are no results.
_IS_HOUSEKEEPING = re.compile(r"Create|Destroy|Init|Get(?!Vector|Matrix)|Set(?!Vector|Matrix)")


def library_call(state: ProcessState, call: Call, count: int) -> None:
    addresses = struct.unpack_from(f"={count}Q", call.data)
    name, *parameters = call.data[8 * count :].decode().split(";")
    is_work = not _IS_HOUSEKEEPING.search(name)
    if is_work:
        state.ledger.library_calls[name.removesuffix("_v2")] += 1
    for address, parameter in zip(addresses, parameters, strict=True):
        made_up = MadeUp.FLOATS if _FLOATS.search(parameter) else MadeUp.INTEGERS
        found = state.allocations.at(address)
        if is_work and ("[" in parameter or parameter.count("*") > 1):
            # It writes through a table of addresses.
            state.graphs.submit_on_any_stream(partial(state.spoil_all, made_up))
        elif found is not None:
            state.graphs.submit_on_any_stream(partial(state.spoil, found, made_up))
        elif address:
            state.channel.write(address, _answer(name, parameter))
            state.note_read_back(made_up if is_work else MadeUp.NOTHING, call.stack)


def _answer(name: str, parameter: str) -> bytes:
    """What goes into a variable of the host. A handle is not null, and a search finds one thing."""
    if "Create" in name:
        return struct.pack("=Q", 1)
    if "AlgoCount" in parameter:
        return struct.pack("=i", 1)
    if re.search("void|char|half", parameter) or "[" in parameter:
        return b""
    if "HeuristicResult" in parameter or re.search(r"Lt\w+_t", parameter):
        return b""
    return bytes(8 if _EIGHT_BYTES.search(parameter) else 4)
