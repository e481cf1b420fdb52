"""Which line of the source an instruction is reported at."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kmeta.frontends.common.places import site_in
from kmeta.frontends.ptx.instructions import Instruction
from kmeta.trace.steps import Place, Site


class Sites(NamedTuple):
    files: Mapping[int, str]

    def of(self, instruction: Instruction, calls: Sequence[Instruction] = ()) -> Site:
        """Code with no source lines is reported at its line in the PTX."""
        links = (instruction, *reversed(calls))
        chain = [
            Place(self.files.get(file, f"<file {file}>"), line)
            for link in links
            for file, line in link.places
            if line
        ]
        number = (links[-1].position << 32) + instruction.position
        site = site_in(number, chain or [Place("<ptx>", instruction.ptx_line)])
        return site._replace(is_merged=True) if instruction.is_merged else site
