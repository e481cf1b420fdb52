"""Rules that accept findings, and what a rule sees of a finding."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, TypedDict

from pydantic import AfterValidator, Field

from kmeta.analysis.launches.verdicts import AccessVerdict
from kmeta.core.budget import checkpoint
from kmeta.core.findings import Finding, IsAccepted, accepts_none
from kmeta.core.integers import Positive
from kmeta.core.model import Flag, Maybe, Model, Text, at_most
from kmeta.core.text import clipped
from kmeta.kinds.document import Document
from kmeta.kinds.with_arguments import WithArguments
from kmeta.operations.codes import known_code_pattern

MAX_RULES = 10_000

# These are decided for each inlined call by itself, so a caller's line can answer for its own.
_DECIDED_BY_CALL = ("out_of_bounds", "index_wraps", "misaligned_access", "not_proved")
_ARGUMENT_PATH = re.compile(r"/doc(/arguments/\d+)(/(?:fields|pointers)/\d+)?")


class Subject(TypedDict):
    """A finding as rules see it, in plain JSON."""

    code: str
    # The kernel's plain name, and then its other spellings.
    kernels: list[str]
    # Empty where it is about none.
    argument: str
    # Each has a file and a line. The finding's own comes first.
    places: list[dict[str, Any]]
    inside_allocation: bool
    # A label for each open access that it stands for, or else one for itself.
    instances: list[str]


class AcceptRule(Model):
    """Findings that are known, and do not count. Texts are shell patterns."""

    code: Annotated[Text, AfterValidator(known_code_pattern)]
    kernel: Maybe[Text] = Field(default=None, description="Its plain or its mangled name.")
    file: Maybe[Text] = Field(default=None, description="The path, or its last parts.")
    line: Maybe[Positive] = None
    argument: Maybe[Text] = Field(default=None, description="Empty for a finding about none.")
    inside_allocation: Maybe[Flag] = Field(
        default=None, description="Whether the access is proved never to leave its allocation."
    )
    max_count: Maybe[Positive] = Field(
        default=None, description="If it fits more faults or open accesses, it accepts none."
    )
    reason: Maybe[Text] = Field(default=None, description="For people.")

    def fits(self, subject: Subject) -> bool:
        """Whatever `max_count` says, which only all findings together can tell."""
        is_anywhere = self.file is None and self.line is None
        return (
            _fits(self.code, [subject["code"]])
            and _fits(self.kernel, subject["kernels"])
            and _fits(self.argument, [subject["argument"]])
            and self.inside_allocation in (None, subject["inside_allocation"])
            and (is_anywhere or any(map(self._is_at, subject["places"])))
        )

    def _is_at(self, place: Mapping[str, Any]) -> bool:
        parts = re.split(r"[/\\]", place["file"])
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return self.line in (None, place["line"]) and _fits(self.file, [place["file"], *endings])

    def count_in(self, subjects: Iterable[Subject]) -> int:
        return len({label for item in subjects if self.fits(item) for label in item["instances"]})

    def summary(self) -> str:
        fields = self.model_dump(exclude={"code", "reason", "max_count"})
        parts = (f"{name}={value}" for name, value in fields.items() if value != "")
        return clipped(",".join([self.code, *parts]), 300)


AcceptRules = Annotated[list[AcceptRule], at_most(MAX_RULES)]


def literally(name: str) -> str:
    """The pattern that fits only this name."""
    return re.sub(r"[*?[]", r"[\g<0>]", name)


def _fits(pattern: str | None, texts: Iterable[str]) -> bool:
    # A name such as layers[2] fits itself.
    return pattern is None or any(text == pattern or fnmatchcase(text, pattern) for text in texts)


class Subjects:
    """Tells what the findings of one document are about."""

    def __init__(self, doc: Document, accesses: Sequence[AccessVerdict] | None = None) -> None:
        self._doc = doc
        self._open_by_label = Counter(
            _label(dict(access)) for access in accesses or () if access.verdict == "not_proved"
        )

    def of(self, finding: Finding) -> Subject:
        witness = finding.witness or {}
        callers = witness.get("called_from", []) if finding.code in _DECIDED_BY_CALL else []
        places = [
            {"file": place["file"], "line": place.get("line")}
            for place in (witness, witness.get("other"), *callers)
            if isinstance(place, dict) and place.get("file")
        ]
        kernels = self._doc.kernel_names(finding.path) or [""]
        return Subject(
            code=finding.code,
            kernels=kernels,
            argument=witness.get("argument") or self._argument_at(finding.path),
            places=places,
            inside_allocation=witness.get("inside_allocation") is True,
            instances=[f"{kernels[0]} {label}" for label in self._instances(finding, places)],
        )

    def _instances(self, finding: Finding, places: Iterable[Mapping[str, Any]]) -> list[str]:
        witness = finding.witness or {}
        label = _label(witness)
        if "access" not in witness:
            return [f"{finding.code} {finding.path} {witness.get('check')} {label}"]
        if finding.code != "not_proved":
            lines = (f"{place['file']}:{place['line']}" for place in places)
            return [" ".join([finding.code, label, *lines])]
        count = self._open_by_label[label]
        return [f"{finding.code} {label} {number}" for number in range(max(count, 1))]

    def _argument_at(self, path: str) -> str:
        if (found := _ARGUMENT_PATH.match(path)) is None:
            return ""
        names = self._names_by_path
        return names.get(found[1] + (found[2] or "")) or names.get(found[1], "")

    @cached_property
    def _names_by_path(self) -> dict[str, str]:
        arguments = self._doc.named_arguments() if isinstance(self._doc, WithArguments) else ()
        return {argument.path: argument.name for argument in arguments}


def _label(access: Mapping[str, Any]) -> str:
    return " ".join(str(access.get(key)) for key in ("argument", "access", "file", "line"))


def fitted_by(rules: Sequence[AcceptRule], doc: Document) -> IsAccepted:
    subjects = Subjects(doc)
    return (lambda finding: _any_fits(rules, subjects.of(finding))) if rules else accepts_none


def _any_fits(rules: Iterable[AcceptRule], subject: Subject) -> bool:
    checkpoint()
    return any(rule.fits(subject) for rule in rules)


def with_acceptance(
    findings: Iterable[Finding], subjects: Subjects, rules: Sequence[AcceptRule]
) -> tuple[list[Finding], list[AcceptRule]]:
    """The findings, marked where a rule accepts them, and the rules that fit none."""
    pairs = []
    for finding in findings:
        checkpoint()
        pairs.append((finding, subjects.of(finding)))
    in_force, unused = [], []
    for rule in rules:
        checkpoint()
        if not (count := rule.count_in(subject for _, subject in pairs)):
            unused.append(rule)
        elif rule.max_count is None or count <= rule.max_count:
            in_force.append(rule)
    return [
        finding.model_copy(update={"accepted": True}) if _any_fits(in_force, subject) else finding
        for finding, subject in pairs
    ], unused
