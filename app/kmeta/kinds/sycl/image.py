"""The `image_accessor` document: a sampled or unsampled SYCL image."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, model_validator

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding, refuse_any
from kmeta.core.integers import UINT64_MAX, UInt64
from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.core.memory import Memory
from kmeta.core.model import AnyCase, Maybe, Text, at_most
from kmeta.core.text import counted, quoted, suggestion
from kmeta.kinds.document import Target
from kmeta.kinds.strided import AllocationName, BaseAddress, Strided
from kmeta.kinds.sycl.codes import finding
from kmeta.kinds.sycl.common import (
    MAX_SYCL_AXES,
    Mode,
    Properties,
    mode_value,
    no_init_findings,
    range_getters,
)
from kmeta.kinds.sycl.formats import (
    PAIR_BY_FORMAT,
    SRGB,
    ChannelOrder,
    ChannelType,
    broken_pair_rule,
    is_integer,
    texel_bytes,
)
from kmeta.kinds.sycl.sampling import Sample, Sampler


def _dense_pitch(fields: dict[str, Any]) -> list[int]:
    size = texel_bytes(fields["channel_order"], fields["channel_type"])
    return dense_byte_strides(size, fields["range"][::-1])[::-1][1:]


def _with_format_spelling(schema: dict[str, Any]) -> None:
    schema["required"] = ["kind", "range"]
    schema["anyOf"] = [{"required": ["channel_order", "channel_type"]}, {"required": ["format"]}]


class ImageAccessor(Strided):
    """A SYCL image accessor. The first axis is fastest, the reverse of a buffer accessor."""

    model_config = {"json_schema_extra": _with_format_spelling}

    MAGIC = "SIMG"
    FASTEST = "first"
    SURPLUS_FIELDS = ("channel_order", "channel_type", "mode", "sampler", "properties")

    kind: AnyCase[Literal["image_accessor"]] = "image_accessor"
    range: Annotated[list[UInt64], at_most(MAX_SYCL_AXES, at_least=1)] = Field(
        description="Width, height and depth."
    )
    channel_order: AnyCase[ChannelOrder]
    channel_type: AnyCase[ChannelType]
    format: Maybe[Text] = Field(
        default=None, description="A SYCL 2020 format name. Kept as channel_order and channel_type."
    )
    pitch: Annotated[list[UInt64], at_most(MAX_SYCL_AXES - 1)] = Field(
        default_factory=_dense_pitch, description="Bytes of a row, then a slice. Default: dense."
    )
    mode: AnyCase[Mode] = "read"
    sampler: Maybe[Sampler] = None
    properties: Properties = []
    address: BaseAddress = None
    allocation: AllocationName = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out_format(cls, data: Any) -> Any:
        name = data.get("format") if isinstance(data, dict) else None
        if not isinstance(name, str):
            return data
        if (pair := PAIR_BY_FORMAT.get(name.lower())) is None:
            detail = f"unknown format {quoted(name)}; {suggestion(name, PAIR_BY_FORMAT)}"
            raise malformed(detail, "/format")
        return {"channel_order": pair[0], "channel_type": pair[1], **data}

    def model_post_init(self, _: object, /) -> None:
        pair = self.channel_order, self.channel_type
        if self.format is not None and PAIR_BY_FORMAT[self.format.lower()] != pair:
            raise malformed(f"{self.format} is not {' with '.join(pair)}; give only one", "/format")
        if len(self.pitch) != len(self.range) - 1:
            wanted = counted(len(self.range) - 1, "value")
            raise malformed(f"a {len(self.range)}-D image's pitch has {wanted}", "/pitch")
        if max(self.pitch, default=0) > UINT64_MAX:
            detail = f"the dense pitch comes to {max(self.pitch)} bytes, which is past 64 bits"
            raise KmetaError("not_representable", detail, "/range")
        self._normalise(format=None)

    def _outdated_by(self, update: Mapping[str, Any]) -> Set[str]:
        outdated = {"channel_order", "channel_type"} if update.get("format") else set()
        if "pitch" in update or not update.keys() & {
            "range",
            "format",
            "channel_order",
            "channel_type",
        }:
            return outdated
        dense = self._without(outdated | {"pitch"}, update)
        still_holds = len(dense.pitch) == len(self.pitch) and not any(
            dense._replaced(pitch=self.pitch)._pitch_findings()
        )
        return outdated if still_holds else outdated | {"pitch"}

    @property
    def is_read_only(self) -> bool:
        return self.mode == "read"

    def lower(self) -> Layout:
        strides = [texel_bytes(self.channel_order, self.channel_type), *self.pitch]
        return Layout(
            strides[0],
            [0] * len(strides),
            self.range,
            strides,
            self.FASTEST,
            memory=Memory(self.address, self.allocation, strides[-1] * self.range[-1]),
        )

    def native(self) -> dict[str, Any]:
        layout = self.lower()
        return {
            **range_getters(layout.element_size, self.range, self.range),
            "byte_size": layout.memory.allocation_size,
            "pitch": self.pitch,
            "enum_values": {
                "mode": mode_value(self.mode, self.properties),
                "channel_order": get_args(ChannelOrder).index(self.channel_order),
                "channel_type": get_args(ChannelType).index(self.channel_type),
                **({} if self.sampler is None else self.sampler.enum_values),
            },
        }

    def samples(self, points: Sequence[Sequence[float]]) -> list[Sample]:
        if self.sampler is None:
            raise KmetaError("invalid_document", "the image has no sampler", "/doc/sampler")
        refuse_any((*self._size_findings(), *self._sampler_findings(self.sampler)))
        return self.sampler.samples(self.layout(), points)

    def own_findings(self, target: Target) -> Iterator[Finding]:
        yield from no_init_findings(self.mode, self.properties)
        if rule := broken_pair_rule(self.channel_order, self.channel_type):
            message = f"{self.channel_order} with {self.channel_type} is no legal format: {rule}"
            yield finding("bad_image_format", "/doc/channel_type", message, native_error="runtime")
        if self.channel_order == SRGB and len(self.range) == 1:
            message = f"{SRGB} is only for images of 2 or 3 axes"
            yield finding("bad_image_format", "/doc/range", message)
        yield from self._size_findings()
        yield from self._pitch_findings()
        if self.sampler is not None:
            yield from self._sampler_findings(self.sampler)
        if rule := self._broken_mode_rule(on_device=target.device is not None):
            yield finding("bad_image_mode", "/doc/mode", f"the mode is {self.mode}, but {rule}")

    def _broken_mode_rule(self, *, on_device: bool) -> str | None:
        if self.sampler is not None and self.mode != "read":
            return "a sampled image can only be read; drop the sampler to write"
        if self.channel_order == SRGB and self.mode != "read":
            return f"an {SRGB} image can only be read"
        if self.mode == "atomic":
            return "images have no atomic access; use a buffer"
        if on_device and self.mode.endswith("read_write"):
            return "a kernel either reads or writes an image; use two accessors"
        return None

    def _size_findings(self) -> Iterator[Finding]:
        for axis, extent in enumerate(self.range):
            if not extent:
                message = f"axis {axis} has the extent 0, and an image needs 1 or more"
                yield finding("empty_image", f"/doc/range/{axis}", message, native_error="runtime")

    def _pitch_findings(self) -> Iterator[Finding]:
        units = self.lower().byte_strides
        for axis, pitch in enumerate(self.pitch):
            unit, least = units[axis], units[axis] * self.range[axis]
            if pitch < least or (unit and pitch % unit):
                legal = max(least, pitch + -pitch % (unit or 1))
                zero = " (DPC++ keeps a 0, which OpenCL would read as dense)" if not pitch else ""
                yield finding(
                    "bad_pitch",
                    f"/doc/pitch/{axis}",
                    f"the {('row', 'slice')[axis]} pitch is {pitch} bytes{zero}, and must be a "
                    f"multiple of {unit} and at least {least}; use {legal}",
                    native_error="runtime",
                )

    def _sampler_findings(self, sampler: Sampler) -> Iterator[Finding]:
        if sampler.addressing.endswith("repeat") and sampler.coordinates != "normalized":
            yield finding(
                "repeat_needs_normalized",
                "/doc/sampler/coordinates",
                f"{sampler.addressing} needs normalized coordinates",
                native_error="feature_not_supported",
            )
        if sampler.filtering == "linear" and is_integer(self.channel_type):
            message = f"linear filtering of {self.channel_type} is undefined; use nearest"
            yield finding("linear_filter_on_integers", "/doc/sampler/filtering", message)
