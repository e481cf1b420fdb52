"""Which format a client prefers."""

_JSON_RANGES = (b"application/json", b"application/*", b"*/*")


def prefers_msgpack(accept: bytes) -> bool:
    """MessagePack must be named, and weigh no less than JSON."""
    if b"msgpack" not in (accept := accept.lower()):
        return False
    weights = dict(map(_weighted, accept.split(b",")))
    packed = max((weight for name, weight in weights.items() if b"msgpack" in name), default=0)
    return packed > 0 and packed >= next((weights[n] for n in _JSON_RANGES if n in weights), 0)


def _weighted(choice: bytes) -> tuple[bytes, float]:
    name, *parameters = choice.replace(b" ", b"").replace(b"\t", b"").split(b";")
    try:
        return name, next((float(one[2:]) for one in parameters if one.startswith(b"q=")), 1)
    except ValueError:
        return name, 1
