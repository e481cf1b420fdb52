"""All the kinds, and the questions that concern them together."""

from typing import Annotated, TypeVar, get_args

from kmeta.core.errors import KmetaError
from kmeta.core.model import Model
from kmeta.core.text import listed, quoted
from kmeta.kinds.argument_kinds import ArgumentKinds
from kmeta.kinds.beignet.program import GbeProgram
from kmeta.kinds.document import Document
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.module.model import Module
from kmeta.kinds.strided import Croppable, Derived, Strided, left_behind
from kmeta.kinds.union import ByKind
from kmeta.wire.binaries import binary_format
from kmeta.wire.formats import as_bytes, looks_like_text, parse_json
from kmeta.wire.reader import Reader, damaged

AllKinds = ArgumentKinds | GbeProgram | Kernel | Launch | Module
AnyDocument = Annotated[AllKinds, ByKind()]

KINDS: dict[str, type[Document]] = {kind.kind_name(): kind for kind in get_args(AllKinds)}
CONVERSION_TARGETS = {name: kind for name, kind in KINDS.items() if issubclass(kind, Croppable)}

Able = TypeVar("Able")


class _Holder(Model):
    doc: AnyDocument


def require(
    doc: Document, ability: type[Able] | tuple[type[Able], ...], what: str, path: str = "/doc"
) -> Able:
    """The document, if its kind has the ability; else a refusal that lists the kinds that do."""
    if isinstance(doc, ability):
        return doc
    able = listed(name for name, kind in KINDS.items() if issubclass(kind, ability))
    raise KmetaError("unsupported", f"{what} does not apply to {doc.kind}, only to {able}", path)


def converted(doc: Strided, to: str) -> Derived:
    layout, target = doc.layout(), CONVERSION_TARGETS[to]
    if isinstance(doc, target):
        return Derived(doc)
    lost = doc.left_behind()
    if layout.memory.space == "local":
        lost.append(left_behind("its being local memory"))
    in_order = layout if layout.fastest == target.FASTEST else layout.reversed()
    derived = target.from_layout(in_order, doc.element_dtype)
    return Derived(derived.doc, findings=[*lost, *derived.findings])


def read_blob(reader: Reader) -> Document:
    for kind in KINDS.values():
        if kind.claims_blob(reader.data):
            return kind.read_blob(reader)
    head = reader.data[:8]
    found = quoted(head) if head else "no bytes at all"
    if (binary := binary_format(reader.data)) is not None:
        found += f", which is compiled code ({binary}); scan reads that"
    elif head.lstrip().startswith(b"{"):
        found += ", which looks like JSON"
    raise damaged("/magic_begin", 0, "the magic of a kmeta or Beignet blob", found)


def is_blob(data: bytes) -> bool:
    return any(kind.claims_blob(data) for kind in KINDS.values()) or not looks_like_text(data)


def max_file_bytes(data: object) -> int:
    """Of a parsed document, or of a result that holds one."""
    doc = data.get("doc", data) if isinstance(data, dict) else None
    kind = str(doc.get("kind")).lower() if isinstance(doc, dict) else ""
    return KINDS.get(kind, Document).MAX_FILE_BYTES


def read_document(content: bytes | str) -> Document:
    """The document in a file's content, which is JSON or a blob."""
    data = as_bytes(content, takes_text=True)
    if is_blob(data):
        return read_blob(Reader(data))
    try:
        return _Holder.from_data({"doc": parse_json(data)}).doc
    except KmetaError as refusal:
        raise refusal.moved("/doc", "") from None
