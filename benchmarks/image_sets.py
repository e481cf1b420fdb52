"""An image set's encoding and decoding, beside construct and protobuf."""

from collections.abc import Iterator
from typing import Any

import construct
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import kmeta
from benchmarks.measuring import Row, in_process, interleaved
from kmeta.kinds.beignet.codecs import INFO_FIELDS

_COLUMNS = ("register", *INFO_FIELDS)
IMAGES = [
    dict(zip(_COLUMNS, (40 + n, n, 2 + n, 8 * n, 8 * n + 4, -1, -1, -1, -1), strict=True))
    for n in range(8)
]


def _construct_layout() -> Any:
    def table(key: str) -> Any:
        info = dict.fromkeys(INFO_FIELDS, construct.Int32sl)
        return construct.PrefixedArray(
            construct.Int32ul, construct.Struct(key / construct.Int32ul, **info)
        )

    return construct.Struct(
        construct.Const(b"GAMI"),
        "images" / table("register"),
        "index_map" / table("key"),
        construct.Const(b"IMAG"),
        "size" / construct.Tell,
        construct.Rebuild(construct.Int32ul, construct.this.size),
    )


def _protobuf_message() -> Any:
    file, field = (
        descriptor_pb2.FileDescriptorProto(name="set.proto"),
        descriptor_pb2.FieldDescriptorProto,
    )
    image = file.message_type.add(name="Image")
    for number, name in enumerate(_COLUMNS, 1):
        image.field.add(
            name=name, number=number, type=field.TYPE_SINT32, label=field.LABEL_OPTIONAL
        )
    file.message_type.add(name="Set").field.add(
        name="images",
        number=1,
        type=field.TYPE_MESSAGE,
        type_name="Image",
        label=field.LABEL_REPEATED,
    )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Set"))


def codec_rows() -> Iterator[Row]:
    model, layout, message = kmeta.ImageSet(images=IMAGES), _construct_layout(), _protobuf_message()
    maps = model.to_rows()

    def with_kmeta() -> Any:
        return kmeta.ImageSet.from_bytes(model.to_bytes())

    def with_construct() -> Any:
        return layout.parse(layout.build(maps))

    def with_protobuf() -> Any:
        read = message.FromString(message(images=IMAGES).SerializeToString())
        return [{name: getattr(image, name) for name in _COLUMNS} for image in read.images]

    assert layout.build(maps) == model.to_bytes()
    assert (
        with_kmeta().model_dump()["images"] == with_construct().images == with_protobuf() == IMAGES
    )
    times = interleaved(
        kmeta=in_process(with_kmeta, 2000),
        construct=in_process(with_construct, 200),
        protobuf=in_process(with_protobuf, 2000),
    )
    work = "Encode and decode 8 images"
    yield Row(work, "construct", times["kmeta"], times["construct"], floor=8)
    yield Row(work, "protobuf through dicts", times["kmeta"], times["protobuf"])
