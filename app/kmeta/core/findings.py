"""What is wrong with a well-formed document, and the codes that say so."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from pydantic import Field

from kmeta.core.errors import KmetaError, rerooted
from kmeta.core.integers import INT64_MIN, UINT64_MAX
from kmeta.core.model import Maybe, Result, added
from kmeta.core.text import printable

Severity = Literal["error", "warning"]


class Finding(Result):
    """One fault or suspicion."""

    code: str = Field(description="Stable; later releases may add codes.")
    severity: Severity = Field(
        description="error: upstream refuses it, or it is undefined. warning: legal, but suspect."
    )
    path: str = Field(description="A JSON pointer into the request.")
    message: str
    witness: Maybe[dict[str, Any]] = Field(
        default=None, description="An example that shows the fault."
    )
    native_error: Maybe[str] = Field(
        default=None, description="What upstream raises for this fault."
    )
    accepted: bool = added(False, "A rule in `accept` fits it, so it does not count.")

    def moved(self, document_root: str) -> "Finding":
        """The same finding about a document that is not the request's `/doc`."""
        return self.model_copy(update={"path": rerooted(self.path, "/doc", document_root)})

    def under(self, root: str) -> "Finding":
        """The same finding, where its path was relative to a document that stands at `root`."""
        return self.model_copy(update={"path": root + self.path})

    def to_error(self) -> KmetaError:
        """A refusal, for an operation that cannot work on a document with this fault."""
        return KmetaError("invalid_document", self.message, self.path)


# A check that stops at its first fault goes on past one that is accepted, which could hide others.
IsAccepted = Callable[[Finding], bool]


def accepts_none(_: Finding) -> bool:
    return False


def leaves_proof_open(finding: Finding) -> bool:
    unproved_warnings = ("not_proved", "rounding_differs", "outside_image")
    return finding.severity == "error" or finding.code in unproved_warnings


class Codes:
    """The codes that one package declares. Its findings may also have those that all share."""

    def __init__(self, *, errors: Iterable[str] = (), warnings: Iterable[str] = ()) -> None:
        self.severity_by_code: dict[str, Severity] = {
            **dict.fromkeys(("negative_extent", "out_of_bounds", *errors), "error"),
            **dict.fromkeys(("index_overflow", "misaligned", "not_proved", *warnings), "warning"),
        }

    def finding(
        self,
        code: str,
        path: str,
        message: str,
        witness: dict[str, Any] | None = None,
        *,
        native_error: str | None = None,
    ) -> Finding:
        return Finding(
            code=code,
            severity=self.severity_by_code[code],
            path=path,
            message=printable(message),
            witness=witness and {key: value for key, value in witness.items() if _fits(value)},
            native_error=native_error,
        )


def refuse_any(faults: Iterable[Finding]) -> None:
    if (fault := next(iter(faults), None)) is not None:
        raise fault.to_error()


def _fits(value: object) -> bool:
    """A figure past 64 bits stands in the message only, or MessagePack could carry no verdict."""
    if isinstance(value, dict | list):
        return all(map(_fits, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, int) or INT64_MIN <= value <= UINT64_MAX
