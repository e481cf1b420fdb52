"""C++ names, as compilers write them and as people do."""

import re

from kmeta.core.limits import MAX_SYMBOL_CHARS

# With -rdc, nvcc puts a text of this many characters before an internal kernel's name.
_STATIC_PREFIX = re.compile(r"__nv_static_(\d{1,4})_")
# nvcc adds this to a shared variable that it has split into scalars.
_SCALAR_SUFFIX = re.compile(r"_\$_\d+$")
# The demangler recurses on the C stack. Real names reach 2,500 characters.
_MAX_MANGLED_CHARS = 8_192


def demangled(name: str) -> str | None:
    """None for a name that is not mangled."""
    import pycxxfilt

    if prefix := _STATIC_PREFIX.match(name):
        name = name[prefix.end() + int(prefix[1]) + 1 :]
    if not name.startswith("_Z") or len(name) > _MAX_MANGLED_CHARS or not name.isascii():
        return None
    try:
        plain = pycxxfilt.demangle(name)
    except ValueError:
        return None
    return plain if plain and len(plain) <= MAX_SYMBOL_CHARS else None


def bare_name(name: str) -> str:
    """`blur` for the mangled form of `void filters::blur<3>(float*)`."""
    name = _SCALAR_SUFFIX.sub("", name)
    plain, count = (demangled(name) or name).replace("(anonymous namespace)", ""), 1
    while count:
        plain, count = re.subn(r"<[^<>()]*>|\([^<>()]*\)", "", plain)
    return re.split(r"::| ", plain.strip())[-1]


def spellings(name: str) -> list[str]:
    """The bare name first."""
    return list(dict.fromkeys([bare_name(name), name, demangled(name) or name]))
