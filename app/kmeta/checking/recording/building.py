"""Compiling the native sources on first use, into a cache."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from kmeta.checking.progress import progress_on_terminal
from kmeta.core.errors import KmetaError

NATIVE = Path(__file__).with_name("native")

_COMPILE = ("-std=c++17", "-O1", "-fPIC", "-w", "-c")
# A program may bring a C++ library of its own, which may be older.
_LINK = ("-shared", "-static-libstdc++", "-Wl,-Bsymbolic", "-pthread", "-ldl")
_SHOWN_LINES = 20


def compiler_output(*arguments: str | Path, source: str | None = None) -> str:
    """Of the C++ compiler, which reads `source` from standard input."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        detail = f"kmeta run needs the C++ compiler {compiler[0]}; install g++, or set CXX"
        raise KmetaError("unavailable", detail)
    command = [*compiler, *arguments, *(["-x", "c++", "-"] if source is not None else [])]
    done = subprocess.run(
        command, input=source or "", capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        refusal = KmetaError("unavailable", "the library that records a program does not compile")
        for line in done.stderr.splitlines()[:_SHOWN_LINES]:
            refusal.add_note(line)
        raise refusal
    return done.stdout


def cached(name: str, inputs: Iterable[Path], build: Callable[[Path], None]) -> Path:
    """The folder that `build` has filled, now or when the inputs were last the same."""
    digest = hashlib.sha256(repr((platform.machine(), platform.libc_ver(), _LINK)).encode())
    for path in inputs:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kmeta").absolute()
    folder = cache / f"{name}-{digest.hexdigest()[:20]}"
    if not folder.is_dir():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(dir=cache)
        except OSError as error:
            detail = f"cannot write to {cache}: {error.strerror}; set XDG_CACHE_HOME to a folder"
            raise KmetaError("unavailable", detail) from None
        with scratch, progress_on_terminal("compiling the recorder, once"):
            (fresh := Path(scratch.name, name)).mkdir()
            build(fresh)
            # Another run may have been quicker.
            with suppress(OSError):
                fresh.rename(folder)
    return folder


def link_library(
    path: Path,
    sources: Sequence[Path],
    exports: str,
    compile_flags: Sequence[str] = (),
    link_flags: Sequence[str] = (),
) -> None:
    """Its file's name is its soname, and the version of the symbols that `exports` lists."""
    with (
        tempfile.TemporaryDirectory(dir=path.parent) as scratch,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        objects = [Path(scratch, f"{source.stem}.o") for source in sources]
        commands = (
            (*_COMPILE, *compile_flags, source, "-o", target)
            for source, target in zip(sources, objects, strict=True)
        )
        list(pool.map(lambda command: compiler_output(*command), commands))
        script = Path(scratch, "exports")
        script.write_text(f"{path.name} {{ global: {exports}; local: *; }};\n")
        naming = f"-Wl,-soname,{path.name}", "-Xlinker", f"--version-script={script}"
        compiler_output(*objects, *naming, *link_flags, *_LINK, "-o", path)
