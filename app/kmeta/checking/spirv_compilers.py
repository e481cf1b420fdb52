"""Compiling OpenCL C, GLSL and HLSL to SPIR-V with the compilers on the user's path.

Each compiles a clean copy of the text, with the original's folder searched for includes. The
module is then rid of all that tells of this machine: absolute paths, flags and embedded source.
"""

import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kmeta.checking.compiling import failure, source_name, warnings_in
from kmeta.checking.sources import short_path
from kmeta.core.errors import KmetaError, malformed
from kmeta.wire.binaries import binary_format

# Unoptimised, so that lines are exact and no faulty access is optimised away. Without the last
# flag, a plain `inline` function may have no body.
_CLANG_FLAGS = (
    *("-c", "-emit-llvm", "-x", "cl", "-target", "spir64", "-cl-std=CL1.2", "-O0"),
    *("-gline-tables-only", "-fno-discard-value-names", "-fgnu89-inline"),
    # llvm-spirv would drop a trap. As a call of unknown code, it must be proved out of reach.
    "-D__builtin_trap()=({extern void trap_the_launch(void); trap_the_launch();})",
)
# OpenGL's shaders may leave bindings out, and have uniforms outside any block, which -R allows.
_GLSLANG_FLAGS = ("-g", "-S", "comp", "--quiet", "--auto-map-bindings", "--auto-map-locations")
_GLSLC_FLAGS = ("-g", "-fshader-stage=compute", "-fauto-bind-uniforms", "--target-env=vulkan1.2")
_GLSLANG_TARGET = re.compile(r"-[GV]\d*|--target-env|--client")
_CLANG_NAME = re.compile(r"clang(-\d+)?")

_HEADER_BYTES = 20
_SOURCE_CONTINUED, _SOURCE, _STRING, _MODULE_PROCESSED = 2, 3, 7, 330


class CompiledSpirv(NamedTuple):
    binary: bytes
    # Empty for a clean compile.
    warnings: str


def compiled_opencl(text: str, path: Path | None, flags: Sequence[str]) -> CompiledSpirv:
    """`path` is where the source came from."""
    clang, translator = _opencl_tools()
    with _building(text, path, ".cl") as build:
        bitcode = build.output.with_suffix(".bc")
        beside = [] if path is None else ["-iquote", str(Path(build.name).parent)]

        def compiled_with(*more: str) -> CompiledSpirv:
            lines = build.run([clang, *_CLANG_FLAGS, *beside, *flags, *more, build.copy], bitcode)
            return build.result(lines + build.run([translator, bitcode], build.output))

        try:
            return compiled_with()
        except KmetaError:
            # llvm-spirv refuses some optimised code, and crashes on full debug information.
            if not (flags and bitcode.exists()):
                raise
            return compiled_with("-O0", "-gline-tables-only")


def compiled_shader(
    text: str, path: Path | None, flags: Sequence[str], is_hlsl: bool, entry: str | None
) -> CompiledSpirv:
    """`entry` names the function of HLSL. That of GLSL is always `main`."""
    if glslang := shutil.which("glslang") or shutil.which("glslangValidator"):
        own = [glslang, *_GLSLANG_FLAGS, *(["-D", "-e", entry or "main"] if is_hlsl else [])]
        if not any(map(_GLSLANG_TARGET.fullmatch, flags)):
            own += ["--target-env", "vulkan1.2", *([] if is_hlsl else ["-R"])]
    elif glslc := shutil.which("glslc"):
        own = [glslc, *_GLSLC_FLAGS]
        if is_hlsl:
            # Its optimiser refuses the buffers that it makes of HLSL for any later Vulkan.
            own += ["-x", "hlsl", f"-fentry-point={entry or 'main'}", "--target-env=vulkan1.1"]
    else:
        raise _missing("a shader's source needs glslang or glslc", "glslang-tools")
    with _building(text, path, ".hlsl" if is_hlsl else ".comp") as build:
        beside = [] if path is None else [f"-I{Path(build.name).parent}"]
        # glslang looks in the last folder first, and glslc in the first.
        options = [*flags, *beside] if glslang else [*beside, *flags]
        return build.result(build.run([*own, *options, build.copy], build.output))


def _opencl_tools() -> tuple[str, str]:
    """llvm-spirv reads no bitcode of a newer clang, so the newest pair of one version is best."""
    names = (tool.name for folder in os.get_exec_path() for tool in Path(folder).glob("clang*"))
    suffixes = {found[1] or "" for found in map(_CLANG_NAME.fullmatch, names) if found}
    for suffix in sorted(suffixes, key=lambda suffix: int(suffix or 0)):
        clang, translator = shutil.which(f"clang{suffix}"), shutil.which(f"llvm-spirv{suffix}")
        if clang and translator:
            return clang, translator
    raise _missing(
        "OpenCL C needs clang and llvm-spirv of one version", "clang-15 and llvm-spirv-15"
    )


def _missing(need: str, packages: str) -> KmetaError:
    cure = f"install {packages} (on Debian or Ubuntu), or give the compiled .spv file"
    return KmetaError("unsupported", f"{need} on the PATH; {cure}")


class _Build(NamedTuple):
    # What the user calls the source.
    name: str
    copy: Path
    output: Path

    def run(self, command: Sequence[str | Path], output: Path) -> list[str]:
        """Returns the lines that it printed."""
        run = subprocess.run(
            [*command, "-o", output],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        printed = run.stdout.decode(errors="replace").replace(str(self.copy), self.name)
        lines = [
            line.rstrip() for line in printed.splitlines() if line.strip() not in ("", self.name)
        ]
        if run.returncode or not output.exists():
            summary = f"{Path(command[0]).name} made no SPIR-V"
            raise failure(summary, lines or [f"it exited with {run.returncode}"])
        return lines

    def result(self, lines: Sequence[str]) -> CompiledSpirv:
        binary = self.output.read_bytes()
        if binary_format(binary) != "spirv":
            raise malformed("with these flags the compiler makes no SPIR-V binary")
        cleaned = binary[:_HEADER_BYTES] + b"".join(self._cleaned(binary))
        return CompiledSpirv(cleaned, warnings_in(lines))

    def _cleaned(self, binary: bytes) -> Iterator[bytes]:
        start = _HEADER_BYTES
        while start < len(binary):
            opcode, word_count = struct.unpack_from("<HH", binary, start)
            end = start + 4 * max(word_count, 1)
            operands, start = binary[start + 4 : end], end
            if opcode == _SOURCE:
                # The language, its version and the file stay.
                operands = operands[:12]
            elif opcode == _STRING:
                text = os.fsencode(self._short(os.fsdecode(operands[4:].rstrip(b"\0"))))
                operands = operands[:4] + text + bytes(4 - len(text) % 4)
            if opcode not in (_SOURCE_CONTINUED, _MODULE_PROCESSED):
                yield struct.pack("<HH", opcode, len(operands) // 4 + 1) + operands

    def _short(self, text: str) -> str:
        if text.endswith(self.copy.name):
            text = self.name
        elif "\n" in text:
            # Full debug information holds the source.
            return ""
        is_path = text.startswith("/") and not text.startswith("//")
        return short_path(os.path.normpath(text)) if is_path else text


@contextmanager
def _building(text: str, path: Path | None, suffix: str) -> Iterator[_Build]:
    with tempfile.TemporaryDirectory(prefix="kmeta-") as temporary:
        # Named after the folder, so that no #include of the user's can mean it.
        copy = Path(temporary, Path(temporary).name + suffix)
        copy.write_bytes(text.encode(errors="surrogateescape"))
        yield _Build(source_name(text, path), copy, copy.with_suffix(".spv"))
