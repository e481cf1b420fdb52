"""What the inspector's form for a launch asks. These serve the page alone, and may change."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from pydantic import Field

from kmeta.core.budget import allow_blocking, checkpoint
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_ARGUMENTS, MAX_CODE_CHARS, MAX_DOCUMENT_BODY_BYTES, MIB
from kmeta.core.model import Maybe, Model, Result, Text, at_most
from kmeta.core.symbols import demangled
from kmeta.core.text import clipped, mebibytes, quoted
from kmeta.kinds.launch.binaries import Binary
from kmeta.kinds.launch.model import Launch
from kmeta.notation.launches import LaunchWords
from kmeta.notation.numbers import NotationError, Numbers
from kmeta.operations.operation import Operation
from kmeta.wire.binaries import binary_format
from kmeta.wire.formats import decode_text
from kmeta.wire.piece import Piece

if TYPE_CHECKING:
    from kmeta.readers.embedded_ptx import EmbeddedKernel

_MAX_EXPANDED_BYTES = 512 * MIB
_MAX_LABEL_CHARS = 200
# The largest struct that a kernel takes, in hexadecimal, fits.
_Word = Annotated[str, Field(strict=True, max_length=66_000)]


class FormKernel(Result):
    name: str
    label: str
    code: int | None = Field(description="Its place in `codes`. SPIR-V has none.")


class KernelsResult(Result):
    """Kernels share their texts, which are therefore listed apart."""

    kernels: list[FormKernel]
    codes: list[str] = []


def form_kernels(request: bytes) -> KernelsResult:
    """The kernels of a file that a launch can be checked on. Any other file has none."""
    from kmeta.frontends.reading import kernels_in_binary, kernels_in_code

    # Even a small file may expand to a large one.
    allow_blocking()
    code_format = binary_format(request)
    if code_format == "spirv":
        return KernelsResult(kernels=[_listed(name, None) for name in kernels_in_binary(request)])
    if code_format not in (None, "ptx"):
        return _of_binary(request)
    # Old source has Latin-1 in its comments.
    text = decode_text(request, errors="replace")
    kernels = [_listed(name, 0) for name in kernels_in_code(text)]
    return KernelsResult(kernels=kernels, codes=[text] if kernels else [])


def _listed(name: str, code: int | None, remark: str = "") -> FormKernel:
    label = clipped(demangled(name) or name, _MAX_LABEL_CHARS)
    return FormKernel(name=name, label=label + remark, code=code)


def _of_binary(data: bytes) -> KernelsResult:
    """Kernels of one name may differ by unit or by target, so each is a choice of its own."""
    places, kernels = dict[str, int](), list[FormKernel]()
    for namesakes in _embedded(data):
        for number, kernel in enumerate(namesakes, 1):
            remark = f" ({number} of {len(namesakes)}, {kernel.target})" * (len(namesakes) > 1)
            place = places.setdefault(kernel.code, len(places))
            kernels.append(_listed(kernel.name, place, remark))
    if sum(map(len, places)) > MAX_DOCUMENT_BODY_BYTES:
        limit = mebibytes(MAX_DOCUMENT_BODY_BYTES)
        raise KmetaError("too_large", f"the PTX is past the limit of {limit}; use kmeta check")
    return KernelsResult(kernels=kernels, codes=list(places))


def _embedded(data: bytes) -> Iterator[list["EmbeddedKernel"]]:
    from kmeta.readers.embedded_ptx import EmbeddedCode
    from kmeta.readers.files import NotReadError

    try:
        code = EmbeddedCode([Piece(data)], _MAX_EXPANDED_BYTES)
    except NotReadError:
        return
    for name in code.names_with_ptx():
        checkpoint()
        yield code.kernels(name, None)


class KernelRequest(Model):
    code: Maybe[Annotated[str, Field(strict=True, max_length=MAX_CODE_CHARS)]] = None
    binary: Maybe[Binary] = None
    name: Maybe[Text] = None

    def code_fields(self) -> dict[str, Any]:
        if (self.code is None) == (self.binary is None):
            raise malformed("give either code or binary", "/code")
        return {"code": self.code, "binary": self.binary, "name": self.name}


class ParametersResult(Result):
    options: list[str] = Field(description="The fields of a launch that suit its language.")
    parameters: list[dict[str, str | bool]]


def form_parameters(request: KernelRequest) -> ParametersResult:
    """What a launch of one kernel has to say."""
    from kmeta.notation.parameters import wanted_by

    allow_blocking()
    code = Launch.from_data({"grid": [1], **request.code_fields()}).parsed_code()
    assert code is not None
    has_own_block = code.declared().get("required_block") is not None
    options = {
        "grid": True,
        "block": code.LANGUAGE != "triton" and not has_own_block,
        "dynamic_shared_bytes": code.LANGUAGE == "ptx",
        "constants": code.LANGUAGE == "spirv",
    }
    return ParametersResult(
        options=[name for name, suits in options.items() if suits],
        parameters=[wanted._asdict() for wanted in wanted_by(code)],
    )


class LaunchRequest(KernelRequest):
    grid: Text
    block: Maybe[Text] = None
    dynamic_shared_bytes: Maybe[Text] = None
    constants: Annotated[list[Text], at_most(MAX_ARGUMENTS)] = []
    arguments: Annotated[list[_Word], at_most(MAX_ARGUMENTS)] = []


class LaunchResult(Result):
    doc: Launch


def form_launch(request: LaunchRequest) -> LaunchResult:
    """The launch that some words in the notation of `kmeta check` describe."""
    allow_blocking()
    options = request.model_dump(include={"grid", "block", "dynamic_shared_bytes"})
    words = LaunchWords(request.arguments, options, _refuse_file, request.constants)
    try:
        return LaunchResult(doc=words.bare(Numbers()).with_code(request.code_fields()))
    except NotationError as error:
        field = "constants" if error.field == "constant" else error.field or "arguments"
        place = "" if error.place is None else f"/{error.place}"
        raise malformed(error.cause, f"/{field}{place}") from None


def _refuse_file(path: str) -> NoReturn:
    raise NotationError(f"{quoted(path)} names a file, and the service opens none; type its JSON")


# By their routes. They have no examples, as no schema lists them.
FORM_OPERATIONS = {
    f"/v1/form/{function.__name__.removeprefix('form_')}": Operation(
        function, {}, max_body_bytes=MAX_DOCUMENT_BODY_BYTES
    )
    for function in (form_kernels, form_parameters, form_launch)
}
