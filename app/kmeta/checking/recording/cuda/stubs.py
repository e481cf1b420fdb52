"""C++ for the functions that the stand-ins do not write out, made from the user's headers."""

import re
from collections.abc import Iterator

# With no work running, these have nothing to do. Each stands for all its versions.
_NOTHING_TO_DO = """
    cudaDeviceSynchronize cudaStreamSynchronize cudaStreamQuery cudaStreamDestroy
    cudaEventSynchronize cudaEventQuery cudaEventDestroy cudaInitDevice cudaSetDeviceFlags
    cudaDeviceSetLimit cudaDeviceSetCacheConfig cudaDeviceSetSharedMemConfig
    cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig cudaProfilerStart cudaProfilerStop
    cudaMemAdvise cudaMemPrefetchAsync cudaStreamAttachMemAsync cudaStreamSetAttribute
    cudaCtxResetPersistingL2Cache cudaMemPoolSetAttribute cudaMemPoolTrimTo cudaMemPoolDestroy
    cudaDeviceSetMemPool cudaDeviceGraphMemTrim cudaGraphUpload cudaThreadExchangeStreamCaptureMode
    cudaMemcpyToArray cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync cudaFreeArray
    cudaDestroyTextureObject cudaDestroySurfaceObject
    cuInit cuCtxSetCurrent cuCtxPushCurrent cuCtxSynchronize cuCtxDestroy cuCtxSetLimit
    cuCtxSetCacheConfig cuDevicePrimaryCtxRelease cuDevicePrimaryCtxSetFlags cuModuleUnload
    cuLibraryUnload cuFuncSetCacheConfig cuStreamSynchronize cuStreamQuery cuStreamDestroy
    cuEventSynchronize cuEventQuery cuEventDestroy cuMemAdvise cuMemPrefetchAsync cuGraphUpload
    cuProfilerStart cuProfilerStop
"""
_FUNCTION = re.compile(r"\b(?:cudaError_t|CUresult)\s+(cu\w+)\s*\(")
_PER_THREAD = re.compile(r"_pt(sz|ds)$")
_VERSION = re.compile(r"_v\d$")
_ERRORS = {
    "runtime": re.compile(r"\b(cudaSuccess|cudaError\w+)\s*=\s*(\d+)"),
    "driver": re.compile(r"\b(CUDA_SUCCESS|CUDA_ERROR_\w+)\s*=\s*(\d+)"),
}
# They have headers of their own, which not every toolkit has.
_UNDECLARED = ("cudaProfilerStart", "cudaProfilerStop", "cuProfilerStart", "cuProfilerStop")


def cuda_stubs(header: str) -> str:
    """Each is weak, so that a function that is written out takes its place."""
    idle = set(_NOTHING_TO_DO.split())
    lines = ['extern "C" {', "int kmeta_lacks(const char *name);"]
    for name in sorted({*_FUNCTION.findall(header), *_UNDECLARED}):
        status = "0" if _VERSION.sub("", name) in idle else f'kmeta_lacks("{name}")'
        lines.append(f"__attribute__((weak)) int {name}() {{ return {status}; }}")
    for face, pattern in _ERRORS.items():
        names = {number: name for name, number in pattern.findall(header)}
        lines.append(f"const char *kmeta_{face}_error_name(int error) {{ switch (error) {{")
        lines += (f'case {number}: return "{name}";' for number, name in names.items())
        lines.append('default: return "unrecognized error code"; } }')
    return "\n".join([*lines, "}", ""])


def per_thread_aliases(header: str, per_thread_header: str) -> dict[str, str]:
    """The names that a build with per-thread streams calls, each with the function that it is."""
    plain = {*_FUNCTION.findall(header), "__cudaLaunchKernel"}
    names = [*_FUNCTION.findall(per_thread_header), "__cudaLaunchKernel_ptsz"]
    pairs = ((name, _PER_THREAD.sub("", name)) for name in names)
    return {name: own for name, own in pairs if name != own and own in plain}


def library_stubs(header: str, prefix: str) -> str:
    """Each function succeeds, and tells kmeta of the pointers that it may write through."""
    prototype = re.compile(rf"(\w+_t|const char\s*\*)\s*({prefix}\w+)\s*\(([^(){{}};]*)\)\s*;")
    functions = {name: (result, given) for result, name, given in prototype.findall(header)}
    lines = ['extern "C" {', "int kmeta_library_call(const char *, void *const *, int);"]
    for name, (result, given) in functions.items():
        if result.endswith("Status_t"):
            parameters = [" ".join(text.split()) for text in given.split(",")]
            lines += _library_stub(name, [text for text in parameters if text not in ("", "void")])
        elif result.startswith("const"):
            lines.append(f'const char *{name}() {{ return "skipped by kmeta"; }}')
        else:
            lines.append(f"long {name}() {{ return 0; }}")
    return "\n".join([*lines, "}", ""])


def _library_stub(name: str, parameters: list[str]) -> Iterator[str]:
    declared = (f"{_passed_as(text)} p{place}" for place, text in enumerate(parameters))
    written = {
        f"p{place}": text
        for place, text in enumerate(parameters)
        if _passed_as(text) == "void *" and not text.startswith("const ")
    }
    yield f"int {name}({', '.join(declared)}) {{"
    yield f"  void *const written[] = {{{', '.join([*written, 'nullptr'])}}};"
    declaration = ";".join([name, *written.values()])
    yield f'  return kmeta_library_call("{declaration}", written, {len(written)});'
    yield "}"


def _passed_as(parameter: str) -> str:
    """A type that travels in the same register or slot."""
    if "*" in parameter or "[" in parameter:
        return "void *"
    return "double" if re.search(r"\b(float|double)\b", parameter) else "long"
