"""Image formats: channel orders and types, their sizes, and the pairs that are legal."""

from typing import Literal, get_args

# The names stand in the order of DPC++'s enum values.
ChannelOrder = Literal[
    "a", "r", "rx", "rg", "rgx", "ra", "rgb", "rgbx", "rgba", "argb", "bgra",
    "intensity", "luminance", "abgr", "ext_oneapi_srgba",
]  # fmt: skip
ChannelType = Literal[
    "snorm_int8", "snorm_int16", "unorm_int8", "unorm_int16",
    "unorm_short_565", "unorm_short_555", "unorm_int_101010",
    "signed_int8", "signed_int16", "signed_int32",
    "unsigned_int8", "unsigned_int16", "unsigned_int32", "fp16", "fp32",
]  # fmt: skip

# DPC++ does not count the x of rx and rgx, though OpenCL does.
_CHANNELS = dict(
    zip(get_args(ChannelOrder), (1, 1, 1, 2, 2, 2, 3, 4, 4, 4, 4, 1, 1, 4, 4), strict=True)
)
_BYTES = dict(
    zip(get_args(ChannelType), (1, 2, 1, 2, 2, 2, 4, 1, 2, 4, 1, 2, 4, 2, 4), strict=True)
)
SRGB = "ext_oneapi_srgba"
_PACKED_TYPES = ("unorm_short_565", "unorm_short_555", "unorm_int_101010")

# Three of SYCL 2020's names really are spelled r-b-g-a, and mean rgba all the same.
PAIR_BY_FORMAT: dict[str, tuple[ChannelOrder, ChannelType]] = {
    "r8g8b8a8_unorm": ("rgba", "unorm_int8"),
    "r16g16b16a16_unorm": ("rgba", "unorm_int16"),
    "r8g8b8a8_sint": ("rgba", "signed_int8"),
    "r16g16b16a16_sint": ("rgba", "signed_int16"),
    "r32b32g32a32_sint": ("rgba", "signed_int32"),
    "r8g8b8a8_uint": ("rgba", "unsigned_int8"),
    "r16g16b16a16_uint": ("rgba", "unsigned_int16"),
    "r32b32g32a32_uint": ("rgba", "unsigned_int32"),
    "r16b16g16a16_sfloat": ("rgba", "fp16"),
    "r32g32b32a32_sfloat": ("rgba", "fp32"),
    "b8g8r8a8_unorm": ("bgra", "unorm_int8"),
}


def texel_bytes(order: ChannelOrder, channel: ChannelType) -> int:
    return _BYTES[channel] * (1 if channel in _PACKED_TYPES else _CHANNELS[order])


def is_integer(channel: ChannelType) -> bool:
    return channel.startswith(("signed", "unsigned"))


def broken_pair_rule(order: ChannelOrder, channel: ChannelType) -> str | None:
    if order == SRGB:
        return None if channel == "unorm_int8" else f"{order} needs the type unorm_int8"
    if channel in _PACKED_TYPES:
        return None if order in ("rgb", "rgbx") else "a packed type needs the order rgb or rgbx"
    if order == "rgb":
        return "a texel's size must be a power of two, so rgb needs a packed type; use rgba"
    if order in ("intensity", "luminance") and is_integer(channel):
        return f"{order} needs a normalized or floating-point type"
    if order in ("argb", "bgra", "abgr") and _BYTES[channel] != 1:
        return f"{order} needs an 8-bit type; use rgba"
    return None
