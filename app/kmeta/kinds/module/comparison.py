"""What has changed between two builds, and which of it is a regression."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from kmeta.core.budget import checkpoint
from kmeta.core.findings import Finding
from kmeta.core.model import Result
from kmeta.core.text import clipped, counted, listed
from kmeta.kinds.module.ceilings import Ceilings, Fault, figure_words, unit_words
from kmeta.kinds.module.codes import finding
from kmeta.kinds.module.model import Module
from kmeta.kinds.module.occupancy import default_occupancy
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.kinds.module.selection import fits_any

_IDENTITY = ("name", "demangled", "format", "target")
_FIGURES = [name for name in CompiledKernel.model_fields if name not in _IDENTITY]
_MUST_NOT_GROW = {
    "spills": "spills_grew",
    "scalar_spills": "spills_grew",
    "stack_bytes": "stack_grew",
}
_JUDGED = (*_MUST_NOT_GROW, "registers")

# A kernel, with its place in its module.
_Placed = tuple[int, CompiledKernel]


class KernelChange(Result):
    """A figure that moved. The field `kernel` says that a whole kernel came or went."""

    kernel: str
    target: str | None
    field: str
    old: Any
    new: Any


class Comparison:
    def __init__(
        self, module: Module, baseline: Module | None, allow: Sequence[str], ceilings: Ceilings
    ) -> None:
        self.findings: list[Finding] = []
        self.changes: list[KernelChange] = []
        self._allow, self._has_figures = allow, False
        for side, path in ((module, "/doc"), (baseline, "/baseline")):
            if side is not None and not side.kernels:
                self.findings.append(_nothing_read(side, path))
        if self.findings:
            return
        for placed in enumerate(module.kernels) if ceilings.stated() else ():
            checkpoint()
            if not self._is_allowed(placed[1]):
                self._note("doc", placed, ceilings.faults(placed[1]))
        if baseline is not None:
            self._compare_builds(module, baseline)

    def _compare_builds(self, module: Module, baseline: Module) -> None:
        new, old = _grouped(module), _grouped(baseline)
        targets = {key[:2] for key in new}
        self._note_lost_targets([one for one in baseline.kernels if _key(one)[:2] not in targets])
        for key in old | new:
            checkpoint()
            for before, after in _paired(old.get(key, []), new.get(key, [])):
                self._compare(before, after, is_target_lost=key[:2] not in targets)
        if not self._has_figures:
            message = (
                "no kernel that both builds have has a register, spill or stack figure, so no "
                "resources were compared; that needs cubins or code objects for one target, not PTX"
            )
            self.findings.append(finding("not_compared", "/doc", message))

    def _is_allowed(self, kernel: CompiledKernel) -> bool:
        return fits_any(self._allow, kernel.name, kernel.demangled)

    def _note_lost_targets(self, kernels: list[CompiledKernel]) -> None:
        counts = Counter(_key(one)[:2] for one in kernels if not self._is_allowed(one))
        for (code_format, target), count in counts.items():
            message = (
                f"the baseline has {counted(count, 'kernel')} as {code_format} for {target}, and "
                "the new build has none; build for that target again, or save a new baseline"
            )
            witness = {"format": code_format, "target": target}
            self.findings.append(finding("target_lost", "/baseline/kernels", message, witness))

    def _compare(self, before: _Placed | None, after: _Placed | None, is_target_lost: bool) -> None:
        placed = after or before
        assert placed is not None
        kernel = placed[1]
        faults: list[Fault] = []
        if before is None or after is None:
            moved = {"kernel": (before is not None, after is not None)}
            if after is None and not is_target_lost:
                faults = [("kernel_lost", "is not in the new build", {})]
            elif before is None:
                faults = list(_spills_of_new(kernel))
        else:
            moved = _moved(before[1], kernel)
            faults = list(_faults(moved, before[1], kernel))
            self._has_figures |= any(getattr(kernel, name) is not None for name in _JUDGED)
        who = {"kernel": kernel.label, "target": kernel.target}
        for field, (old, new) in moved.items():
            self.changes.append(
                KernelChange.from_data({**who, "field": field, "old": old, "new": new})
            )
        if faults and not any(self._is_allowed(one[1]) for one in (before, after) if one):
            self._note("doc" if after else "baseline", placed, faults)

    def _note(self, side: str, placed: _Placed, faults: Iterable[Fault]) -> None:
        place, kernel = placed
        who = {"kernel": kernel.label, "target": kernel.target}
        subject = f"{clipped(kernel.label, 300)} for {kernel.target}"
        for code, words, witness in faults:
            path = f"/{side}/kernels/{place}"
            self.findings.append(finding(code, path, f"{subject} {words}", who | witness))


def _spills_of_new(kernel: CompiledKernel) -> Iterator[Fault]:
    for field in ("spills", "scalar_spills"):
        if count := getattr(kernel, field):
            words = f"is not in the baseline, and has {figure_words(kernel, field)}"
            yield "new_kernel_spills", words, {"field": field, "new": count}


def _nothing_read(module: Module, path: str) -> Finding:
    formats = sorted({one.format for one in module.unread})
    cause = (
        f"; it has only {clipped(listed(formats), 200)}, which cannot be read" if formats else ""
    )
    side = "the baseline" if path == "/baseline" else "the new build"
    return finding("nothing_read", path, f"{side} has no kernel, so nothing was compared{cause}")


def _key(kernel: CompiledKernel) -> tuple[str | None, str | None, str]:
    return kernel.format, kernel.target, kernel.label


def _grouped(module: Module) -> dict[tuple[str | None, str | None, str], list[_Placed]]:
    groups: dict[tuple[str | None, str | None, str], list[_Placed]] = {}
    for placed in enumerate(module.kernels):
        groups.setdefault(_key(placed[1]), []).append(placed)
    return groups


def _paired(
    old: list[_Placed], new: list[_Placed]
) -> Iterator[tuple[_Placed | None, _Placed | None]]:
    """Of several kernels with one name, equal ones go together, and the rest by rank."""
    if len(old) > 1 or len(new) > 1:
        waiting: dict[str, list[_Placed]] = {}
        for placed in old:
            waiting.setdefault(_fingerprint(placed), []).append(placed)
        unmatched = []
        for placed in new:
            if twins := waiting.get(_fingerprint(placed)):
                yield twins.pop(), placed
            else:
                unmatched.append(placed)
        old = sorted((placed for twins in waiting.values() for placed in twins), key=_rank)
        new = sorted(unmatched, key=_rank)
    yield from zip_longest(old, new)


def _fingerprint(placed: _Placed) -> str:
    return placed[1].model_dump_json(exclude={"name"})


def _rank(placed: _Placed) -> list[int]:
    """The worst first, so that a kernel which only one side has is a harmless one."""
    return [
        -(getattr(placed[1], name) or 0) for name in ("argument_bytes", *_JUDGED, "shared_bytes")
    ]


def _moved(old: CompiledKernel, new: CompiledKernel) -> dict[str, tuple[Any, Any]]:
    names = [name for name in _FIGURES if getattr(old, name) != getattr(new, name)]
    if not names:
        return {}
    moved = {name: (getattr(old, name), getattr(new, name)) for name in names}
    if "arguments" in moved:
        before, after = (one.model_dump().get("arguments") for one in (old, new))
        moved["arguments"] = before, after
    fractions = default_occupancy(old), default_occupancy(new)
    return moved if fractions[0] == fractions[1] else {**moved, "occupancy": fractions}


def _faults(
    moved: dict[str, tuple[Any, Any]], before: CompiledKernel, after: CompiledKernel
) -> Iterator[Fault]:
    for field, (old, new) in moved.items():
        witness = {"field": field, "old": old, "new": new}
        if None in (old, new):
            if field in (*_JUDGED, "shared_bytes", "arguments"):
                side = "the baseline" if new is None else "the new build"
                yield "not_compared", f"has {field} only in {side}", {"field": field}
        elif field in _MUST_NOT_GROW and new > old:
            yield (
                _MUST_NOT_GROW[field],
                f"went from {old} to {new} {field}{unit_words(after, field)}",
                witness,
            )
        elif field == "dynamic_stack" and new:
            yield "stack_grew", "now has a stack of unknown size", witness
        elif field == "occupancy" and new < old:
            causes = [
                f"{name} {moved[name][0]} to {moved[name][1]}"
                for name in moved
                if name not in ("occupancy", "arguments", "argument_bytes", *_MUST_NOT_GROW)
            ]
            yield (
                "occupancy_fell",
                f"went from {old:.0%} to {new:.0%} occupancy ({', '.join(causes)})",
                witness,
            )
        elif field == "arguments" and _passing(before) != _passing(after):
            sizes = [[one.size for one in side.arguments or []] for side in (before, after)]
            words = (
                f"takes its arguments differently (their sizes were {sizes[0]}, and are {sizes[1]})"
            )
            yield "arguments_changed", clipped(f"{words}; rebuild what launches it", 600), {}
    if "registers" in moved and None not in moved["registers"] and default_occupancy(after) is None:
        words = "has another register count, and kmeta has no occupancy figures for its target"
        yield "not_compared", words, {"field": "occupancy"}


def _passing(kernel: CompiledKernel) -> list[dict[str, Any]]:
    """Names do not bear on how a kernel is called."""
    return [one.model_dump(exclude={"name", "type"}) for one in kernel.arguments or []]
