"""What the interpreter of PTX sees of a launch, thread by thread."""

from math import prod
from typing import NamedTuple

from tests.samples.oracles import ptx_on_cpu

_OFFSET_BITS = 24


class Reach(NamedTuple):
    """`thread` counts through the whole grid."""

    thread: int
    line: int
    is_write: bool


class WatchedRun(ptx_on_cpu.Run):
    """For the threads that the witnesses name, it keeps who raced with whom, and on which bytes."""

    def __init__(self, folder, launch, witnesses):
        self.launch, self.racing, self.passed = launch, set(), set()
        sides = [side for witness in witnesses for side in (witness, witness.get("other", witness))]
        self.watched = {self.reach_of(side).thread for side in sides}
        super().__init__(folder, launch)

    def touch(self, t, op, address, size, how, data=None):
        if t.number not in self.watched:
            return super().touch(t, op, address, size, how, data)
        space, _ = self.arrays[address >> _OFFSET_BITS]
        own = Reach(t.number, op.line, data is not None)
        for at in range(address, address + size, self.grain):
            self.passed.add((own, at))
            for is_write, earlier in enumerate(self.history[space].get(at, ())):
                for other, (time, _) in earlier.items() if is_write or own.is_write else ():
                    if not t.follows(other.agent, time) and not how == other.how == "atomic":
                        theirs = Reach(max(other.agent, ~other.agent), other.line, bool(is_write))
                        self.racing.add((frozenset((own, theirs)), at))
        return super().touch(t, op, address, size, how, data)

    def reach_of(self, witness):
        def number(point, extents):
            return sum(index * prod(extents[:axis]) for axis, index in enumerate(point))

        block = number(witness["block"], self.launch["grid"])
        thread = block * prod(extents := self.launch["block"]) + number(witness["thread"], extents)
        return Reach(thread, witness["line"], witness["access"] == "write")

    def address_of(self, argument, byte_offset):
        docs = {given["name"]: given.get("doc", {}) for given in self.launch["arguments"]}
        [number] = [
            number
            for number, (_, name) in enumerate(self.arrays[1:], 1)
            if argument in self.names[name] or name.endswith(f"E{len(argument)}{argument}")
        ]
        return (number << _OFFSET_BITS) + docs.get(argument, {}).get("byte_offset", 0) + byte_offset

    def shows_race(self, witness):
        """Accesses of different sizes overlap at the later one's start."""
        sides = witness, witness["other"]
        address = max(self.address_of(side["argument"], side["byte_offset"]) for side in sides)
        return (frozenset(map(self.reach_of, sides)), address) in self.racing

    def shows_unwritten(self, witness):
        """Of several atomics, any may be the first."""
        address = self.address_of(witness["argument"], witness["unwritten_byte_offset"])
        reach = self.reach_of(witness)._replace(is_write=False)
        unwritten = {(block, at, read.line) for _, block, at, read in self.unwritten}
        place = reach.thread // self.block_size, address, reach.line
        return (reach, address) in self.passed and place in unwritten
