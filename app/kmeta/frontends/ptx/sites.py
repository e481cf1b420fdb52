"""Which line of the source an instruction is reported at."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kmeta.frontends.ptx.instructions import Instruction
from kmeta.trace.steps import Site


class Sites(NamedTuple):
    files: Mapping[int, str]
    # The one that holds the kernel.
    own_file: int | None

    def of(self, instruction: Instruction, calls: Sequence[Instruction] = ()) -> Site:
        """The innermost line in the kernel's own file, or an atomic would lie in NVIDIA's headers.

        Code with no source lines is reported at its line in the PTX.
        """
        chain = (instruction, *reversed(calls))
        places = [place for link in chain for place in link.places if place[1]]
        own = (place for place in places if place[0] == self.own_file)
        number = (chain[-1].position << 32) + instruction.position
        if (place := next(own, places[0] if places else None)) is None:
            return Site(number, "<ptx>", instruction.ptx_line)
        return Site(number, self.files.get(place[0], f"<file {place[0]}>"), place[1])
