"""The comment `kmeta: accept CODE`, which is turned into a rule on the user's machine."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kmeta.checking.sources import source_line
from kmeta.core.limits import MAX_TEXT_CHARS
from kmeta.kinds.document import Document
from kmeta.operations.accepting import AcceptRule, Subject, Subjects, literally
from kmeta.operations.codes import SEVERITY_BY_CODE
from kmeta.operations.validation import ValidateResult

_CODE = rf"(?:{'|'.join(SEVERITY_BY_CODE).replace('_', '[_-]')})\b"
_COMMENT = re.compile(
    rf"""(?:\#|//|/\*|^\*).*?\bkmeta:\s*accept\s+
        (?P<codes>{_CODE}(?:\s*,\s*{_CODE})*) [\s:,-]* (?P<reason>.*?) \s*(?:\*/.*)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(\#|//|/\*).*""")


class Comments:
    """Those at the findings of one result."""

    def __init__(self, doc: Document, result: ValidateResult, folders: Sequence[Path] = ()) -> None:
        self.subjects = list(map(Subjects(doc, result.accesses).of, result.findings))
        self._folders = folders
        self._busy_lines = {(access.file, access.line) for access in result.accesses or ()} | {
            (place["file"], place["line"]) for item in self.subjects for place in item["places"]
        }

    def rules_for(self, subject: Subject) -> Iterator[AcceptRule]:
        for place in subject["places"]:
            file, line = place["file"], place["line"]
            if not line or len(pattern := literally(file)) > MAX_TEXT_CHARS:
                continue
            # A comment after an access is about that one, and must not excuse the next too.
            lines = [line] if (file, line - 1) in self._busy_lines else [line, line - 1]
            for number in filter(None, lines):
                reason = _reason_in(source_line(file, number, self._folders), subject["code"])
                if reason is not None:
                    yield AcceptRule(
                        code=subject["code"], file=pattern, line=line, reason=reason or None
                    )


def _reason_in(text: str, code: str) -> str | None:
    """None unless the line accepts the code."""
    if "kmeta" not in text.lower():
        return None
    without_strings = _PLAIN_STRING.sub(lambda found: found[0] if found[1] else "", text)
    if (found := _COMMENT.search(without_strings[:MAX_TEXT_CHARS])) is None:
        return None
    codes = [name.strip().lower().replace("-", "_") for name in found["codes"].split(",")]
    return found["reason"] if code in codes else None


def judged_with_comments(
    doc: Document,
    judge: Callable[[list[AcceptRule]], ValidateResult],
    folders: Sequence[Path] = (),
) -> ValidateResult:
    """`judge` validates `doc` with some further rules, here or on a server.

    It is asked again when comments are found, as the checks then look behind what those accept.
    """
    rules: list[AcceptRule] = []
    while True:
        result = judge(rules)
        comments = Comments(doc, result, folders)
        found = (
            rule
            for finding, subject in zip(result.findings, comments.subjects, strict=True)
            if not finding.accepted
            for rule in comments.rules_for(subject)
        )
        if not (further := [rule for rule in dict.fromkeys(found) if rule not in rules]):
            return result
        rules = rules + further
