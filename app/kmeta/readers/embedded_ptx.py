"""Finding the PTX of one kernel inside a binary, with the machine code that goes with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kmeta.analysis.chips import sm_number
from kmeta.core.errors import KmetaError
from kmeta.core.symbols import bare_name
from kmeta.core.text import quoted
from kmeta.frontends.call import chosen_kernel
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.kinds.module.selection import Selection
from kmeta.readers.driver_choice import latest_targets
from kmeta.readers.files import read_file
from kmeta.readers.harvest import Harvest
from kmeta.wire.piece import Piece


class EmbeddedKernel(NamedTuple):
    name: str
    code: str
    target: str
    # The machine code that the chip would run. With no chip there is none.
    compiled: CompiledKernel | None = None


@dataclass
class _Forms:
    """One kernel of one translation unit, by target."""

    ptx: dict[str, str] = field(default_factory=dict)
    cubins: dict[str, dict[str, Any]] = field(default_factory=dict)


class _PtxHarvest(Harvest):
    def __init__(self, max_expanded_bytes: int | None) -> None:
        super().__init__(Selection(None, None), max_expanded_bytes)
        # By name, then by unit: static kernels of different units may share a name.
        self.forms: dict[str, dict[int, _Forms]] = defaultdict(lambda: defaultdict(_Forms))
        self.ptx_texts: list[str] = []
        self._unit = 0

    def begin_unit(self) -> None:
        self._unit += 1

    def takes(self, name: str) -> bool:
        return True

    def add(self, source: Piece, fields: dict[str, Any]) -> None:
        if fields["format"] == "cubin":
            self.forms[fields["name"]][self._unit].cubins[fields["target"]] = fields

    def note_ptx(self, code: str, target: str, names: list[str]) -> None:
        self.ptx_texts.append(code)
        for name in names:
            self.forms[name][self._unit].ptx[target] = code


class EmbeddedCode:
    """The kernels of some binaries, which are read once."""

    def __init__(self, pieces: Iterable[Piece], max_expanded_bytes: int | None = None) -> None:
        harvest = _PtxHarvest(max_expanded_bytes)
        for piece in pieces:
            read_file(piece, harvest)
        self._forms = dict(harvest.forms)
        # With those that have no kernel.
        self.ptx_texts = harvest.ptx_texts

    def __contains__(self, name: str) -> bool:
        return name in self._forms

    def names_with_ptx(self) -> list[str]:
        units = self._forms.items()
        return [name for name, each in units if any(forms.ptx for forms in each.values())]

    def kernels(self, name: str, chip: str | None) -> list[EmbeddedKernel]:
        """Every kernel that has exactly this name."""
        found: list[EmbeddedKernel] = []
        for forms in self._forms[name].values():
            found += (loaded for loaded in _loaded(name, forms, chip) if loaded not in found)
        return found


def embedded_kernels(piece: Piece, kernel: str | None, chip: str | None) -> list[EmbeddedKernel]:
    """Every kernel that has the name, since nothing says which of them a launch means."""
    code = EmbeddedCode([piece])
    if not (names := code.names_with_ptx()):
        raise _no_ptx("", "80")
    return code.kernels(chosen_kernel(names, kernel), chip)


def _loaded(name: str, forms: _Forms, chip: str | None) -> Iterator[EmbeddedKernel]:
    """A driver takes machine code where some fits, and compiles PTX only where none does."""
    ptx_targets = latest_targets("ptx", forms.ptx, chip)
    cubin_targets = latest_targets("cubin", forms.cubins, chip) if chip else []
    for built_for in cubin_targets:
        sources = (
            [built_for] if built_for in forms.ptx else _possible_sources(built_for, forms, chip)
        )
        if not sources:
            what = f" for the {built_for} code of {quoted(bare_name(name))}"
            raise _no_ptx(what, built_for.removeprefix("sm_"))
        compiled = CompiledKernel.from_data(forms.cubins[built_for])
        yield from (EmbeddedKernel(name, forms.ptx[target], target, compiled) for target in sources)
    if not cubin_targets:
        if not forms.ptx:
            raise _no_ptx(f" for one of the kernels called {quoted(bare_name(name))}", "80")
        # PTX that the chip cannot run is still given, so that the launch is refused for it.
        for target in ptx_targets or latest_targets("ptx", forms.ptx, None):
            yield EmbeddedKernel(name, forms.ptx[target], target)


def _possible_sources(built_for: str, forms: _Forms, chip: str | None) -> list[str]:
    """Machine code is made from PTX of its own target or an earlier one."""
    newest = sm_number(built_for) or 0
    earlier = [target for target in forms.ptx if (sm_number(target) or 0) <= newest]
    return latest_targets("ptx", earlier, chip)


def _no_ptx(for_what: str, capability: str) -> KmetaError:
    flag = f"-gencode arch=compute_{capability},code=compute_{capability}"
    return KmetaError("unsupported", f"this binary holds no PTX{for_what}; build it with {flag}")
