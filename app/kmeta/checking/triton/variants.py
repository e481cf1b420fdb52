"""Calling a function again with gaps in each of its arrays in turn."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kmeta.checking.hints import Hints
from kmeta.checking.report import LaunchReport
from kmeta.checking.triton.calls import Call
from kmeta.checking.triton.gaps import LAYOUT_NAMES, spacing_for
from kmeta.checking.triton.identities import Identities
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.text import clipped, listed, printable, quoted
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult

_ERROR_CHARS = 200


class Attempt(NamedTuple):
    """What came of one call."""

    launches: list[Launch]
    notes: list[str]
    hints: Hints
    error: Exception | None


class _Variant(NamedTuple):
    call: Call
    argument: str
    layout_name: str

    def __str__(self) -> str:
        return f"{quoted(self.argument)} {self.layout_name}"


def known_layouts(names: Iterable[str]) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise malformed(f'layouts is a list of names, such as ["padded"]; found {quoted(names)}')
    for name in (names := list(names)):
        if name not in LAYOUT_NAMES:
            raise malformed(f"unknown layout {quoted(name)}; there are {listed(LAYOUT_NAMES)}")
    return list(dict.fromkeys(names))


class Variants:
    def __init__(self, call: Call, layout_names: Sequence[str]) -> None:
        """To be made before the first call, which may change its arrays."""
        if not call.arrays:
            raise malformed(
                "layouts varies the arrays among a function's arguments, and this call has none "
                "to vary; pass tensors, NumPy arrays or kmeta.Arrays: check(function, x, y)"
            )
        self._call, self._layout_names = call.copied(), layout_names

    def add_to(
        self,
        report: LaunchReport,
        attempt: Callable[[Call], Attempt],
        judge: Callable[[Launch], ValidateResult],
    ) -> None:
        """`report` is of the first call. It gains the launches that it lacks."""
        identities = Identities()
        seen = set(map(identities.of, report.launches))
        known = {_place_of(found) for result in report.results for found in result.findings}
        for variant in self._each(report.notes):
            tried = attempt(variant.call)
            if isinstance(tried.error, KmetaError | MemoryError):
                tried.error.add_note(f"The call had {variant}.")
                raise tried.error
            report.notes += [note for note in tried.notes if note not in report.notes]
            if remark := _remark_on(tried):
                report.notes.append(printable(f"note: with {variant}, {remark}"))
            for launch in tried.launches:
                if (key := identities.of(launch)) not in seen:
                    seen.add(key)
                    report.launches.append(launch)
                    report.results.append(_blamed(judge(launch), variant, known))

    def _each(self, notes: list[str]) -> Iterator[_Variant]:
        call = self._call
        for name in call.fixed_names:
            notes.append(f"note: {quoted(name)} is of a kind that cannot be given gaps")
        for layout_name in self._layout_names:
            passed_over = []
            for array in call.arrays:
                if (spacing := spacing_for(layout_name, array.layout)) is None:
                    passed_over.append(quoted(array.name))
                    continue
                group = call.sharing_with(array)
                spaced = [member for member in group if spacing.applied(member.layout)]
                left = [
                    quoted(member.name) for member in group if not spacing.applied(member.layout)
                ]
                variant = _Variant(call.copied(spaced, spacing), array.name, layout_name)
                if left:
                    notes.append(f"note: with {variant}, it shares no memory with {listed(left)}")
                yield variant
            if passed_over:
                names = listed(passed_over)
                notes.append(f"note: {names} cannot be {layout_name}, with no place for such gaps")


def _remark_on(tried: Attempt) -> str | None:
    if (error := tried.error) is not None:
        text = clipped(str(error).strip().partition("\n")[0], _ERROR_CHARS)
        raised = f"{type(error).__name__}: {text}" if text else type(error).__name__
        if tried.launches:
            return f"the function stops after a launch, and is checked that far: {raised}"
        return f"the function refuses the view before it launches: {raised}"
    if not tried.launches:
        return "the function launches nothing"
    try:
        tried.hints.check_all_met()
    except KmetaError as unmet:
        return f"{unmet.detail}; if the function writes a copy, see that it copies that back"
    return None


def _place_of(finding: Finding) -> Hashable:
    witness = finding.witness or {}
    return finding.code, *(witness.get(key) for key in ("file", "line", "argument", "rule"))


def _blamed(result: ValidateResult, variant: _Variant, known: set[Hashable]) -> ValidateResult:
    """A finding that the first call has too is not the layout's doing."""

    def blamed(finding: Finding) -> Finding:
        cause = {"layout": variant.layout_name, "layout_of": variant.argument}
        message = f"{finding.message} (with {variant})"
        witness = (finding.witness or {}) | cause
        return finding.model_copy(update={"message": message, "witness": witness})

    findings = [found if _place_of(found) in known else blamed(found) for found in result.findings]
    return result.model_copy(update={"findings": findings})
