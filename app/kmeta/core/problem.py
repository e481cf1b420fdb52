"""A refusal as data, for the places where it is returned rather than raised."""

from typing import Self

from pydantic import Field

from kmeta.core.errors import KmetaError
from kmeta.core.model import Maybe, Result


class Problem(Result):
    """A refusal, in the form of RFC 9457."""

    type: str = Field(description="A URI that names the code.")
    title: str
    status: int
    code: str = Field(description="Stable; later releases may add codes.")
    detail: str
    path: Maybe[str] = Field(default=None, description="A JSON pointer to the cause.")
    blob_offset: Maybe[int] = Field(default=None, description="Bytes from the start of the blob.")

    @classmethod
    def from_error(cls, refusal: KmetaError) -> Self:
        return cls(
            type=f"urn:kmeta:error:{refusal.code}",
            title=refusal.code.replace("_", " ").capitalize(),
            status=refusal.status,
            code=refusal.code,
            detail=refusal.detail,
            path=refusal.path,
            blob_offset=refusal.blob_offset,
        )

    def to_error(self) -> KmetaError:
        return KmetaError(self.code, self.detail, self.path, self.blob_offset)
