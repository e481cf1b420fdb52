// The driver: its device and contexts, memory and streams.
#include <cuda.h>
#include <dlfcn.h>

#include "calls.hpp"

extern "C" const char *kmeta_driver_error_name(int error);

using namespace kmeta;

namespace {

constexpr std::size_t pitch_alignment_bytes = 512;
// There is one context, and it is always current.
constexpr Reply the_context{0, 1};

CUresult result(int status) { return static_cast<CUresult>(status); }

Rows rows_at(CUmemorytype type, const void *host, CUdeviceptr device, std::size_t pitch,
             std::size_t x_bytes, std::size_t y) {
  const std::uint64_t start = type == CU_MEMORYTYPE_HOST ? Number(host).bits : device;
  return {start + y * pitch + x_bytes, pitch};
}

} // namespace

extern "C" {

// A static runtime asks for these tables, which are not documented.
CUresult cuGetExportTable(const void **, const CUuuid *) {
  return result(ask("static_runtime").status);
}

CUresult cuGetProcAddress(const char *name, void **function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult *outcome) {
  Dl_info own;
  dladdr(reinterpret_cast<void *>(&kmeta_driver_error_name), &own);
  void *library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  *function = nullptr;
  // The header gives each function one version.
  for (const char *suffix : {"", "_v2", "_v3", "_v4"}) {
    if (void *found = dlsym(library, (std::string(name) + suffix).c_str())) *function = found;
  }
  dlclose(library);
  Reply{0,
        *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND}
      .into(outcome);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = kmeta_driver_error_name(error);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) { return cuGetErrorName(error, text); }

// ---- The device

CUresult cuDriverGetVersion(int *version) { return result(Reply{0, CUDA_VERSION}.into(version)); }

CUresult cuDeviceGetCount(int *count) { return result(Reply{0, 1}.into(count)); }

CUresult cuDeviceGet(CUdevice *device, int number) {
  return number == 0 ? result(Reply{}.into(device)) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice) {
  return result(ask("device_name", {name, size}).status);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return result(ask("device_attribute", {attribute, device}).into(value));
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
  cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) {
  return result(ask("total_bytes").into(bytes));
}

// ---- Contexts

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) {
  return result(the_context.into(context));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned *flags, int *is_active) {
  Reply{}.into(flags);
  return result(the_context.into(is_active));
}

CUresult cuCtxCreate(CUcontext *context,
#if CUDA_VERSION >= 13000
                     CUctxCreateParams *,
#endif
                     unsigned, CUdevice) {
  return result(the_context.into(context));
}

CUresult cuCtxGetCurrent(CUcontext *context) { return result(the_context.into(context)); }

CUresult cuCtxPopCurrent(CUcontext *context) { return cuCtxGetCurrent(context); }

CUresult cuStreamGetCtx(CUstream, CUcontext *context) { return cuCtxGetCurrent(context); }

CUresult cuCtxGetDevice(CUdevice *device) { return cuDeviceGet(device, 0); }

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
  return result(ask("device_limit", {limit}).into(value));
}

// ---- Allocations

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, CUstream stream) {
  return result(allocate(Memory::device, size, stream).into(pointer));
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) {
  return size == 0 ? CUDA_ERROR_INVALID_VALUE : cuMemAllocAsync(pointer, size, CU_STREAM_LEGACY);
}

CUresult cuMemAllocPitch(CUdeviceptr *pointer, size_t *pitch, size_t width, size_t height,
                         unsigned) {
  *pitch = (width + pitch_alignment_bytes - 1) / pitch_alignment_bytes * pitch_alignment_bytes;
  return cuMemAlloc(pointer, *pitch * height);
}

CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t size, unsigned) {
  return result(allocate(Memory::managed, size).into(pointer));
}

CUresult cuMemAllocHost(void **pointer, size_t size) {
  return result(allocate(Memory::pinned, size).into(pointer));
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned) {
  return cuMemAllocHost(pointer, size);
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned) {
  return result(ask("allocate", {Memory::registered, size, pointer, 0}).status);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *on_device, void *on_host, unsigned) {
  *on_device = Number(on_host).bits;
  return result(ask("allocation_size", {on_host}).status);
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  return result(release(Memory::device, pointer, stream));
}

CUresult cuMemFree(CUdeviceptr pointer) { return cuMemFreeAsync(pointer, CU_STREAM_LEGACY); }

CUresult cuMemFreeHost(void *pointer) { return result(release(Memory::pinned, pointer)); }

CUresult cuMemHostUnregister(void *pointer) { return result(release(Memory::registered, pointer)); }

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  ask("free_bytes").into(free_bytes);
  return cuDeviceTotalMem(total_bytes, 0);
}

// ---- Copies

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return result(copy({to}, {from}, {size}, Direction::any, stream));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  return result(copy({to}, {from}, {size}, Direction::to_device, stream));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  return result(copy({to}, {from}, {size}, Direction::from_device, stream));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return result(copy({to}, {from}, {size}, Direction::within_device, stream));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *parts, CUstream stream) {
  if (parts->srcMemoryType == CU_MEMORYTYPE_ARRAY || parts->dstMemoryType == CU_MEMORYTYPE_ARRAY) {
    return result(ask("lacks", {}, "cuMemcpy2D with an array").status);
  }
  const Rows to = rows_at(parts->dstMemoryType, parts->dstHost, parts->dstDevice, parts->dstPitch,
                          parts->dstXInBytes, parts->dstY);
  const Rows from = rows_at(parts->srcMemoryType, parts->srcHost, parts->srcDevice, parts->srcPitch,
                            parts->srcXInBytes, parts->srcY);
  return result(copy(to, from, {parts->WidthInBytes, parts->Height}, Direction::any, stream));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return cuMemcpyAsync(to, from, size, CU_STREAM_LEGACY);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
  return cuMemcpyHtoDAsync(to, from, size, CU_STREAM_LEGACY);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
  return cuMemcpyDtoHAsync(to, from, size, CU_STREAM_LEGACY);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return cuMemcpyDtoDAsync(to, from, size, CU_STREAM_LEGACY);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *parts) { return cuMemcpy2DAsync(parts, CU_STREAM_LEGACY); }

// ---- Sets

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return result(fill({to}, value, 1, {count}, stream));
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return result(fill({to}, value, 2, {2 * count}, stream));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return result(fill({to}, value, 4, {4 * count}, stream));
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return cuMemsetD8Async(to, value, count, CU_STREAM_LEGACY);
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return cuMemsetD16Async(to, value, count, CU_STREAM_LEGACY);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return cuMemsetD32Async(to, value, count, CU_STREAM_LEGACY);
}

// ---- Streams, events and captured graphs

CUresult cuStreamCreate(CUstream *stream, unsigned) { return result(new_handle().into(stream)); }

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int) {
  return cuStreamCreate(stream, flags);
}

CUresult cuEventCreate(CUevent *event, unsigned) { return result(new_handle().into(event)); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  tell("record_event", {event, stream_number(stream)});
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  tell("wait_for_event", {event, stream_number(stream)});
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent, CUevent) {
  *milliseconds = 1;
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  return result(ask("host_function", {stream_number(stream), function, data}).status);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return result(ask("begin_capture", {stream_number(stream)}).status);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  return result(ask("end_capture", {stream_number(stream)}).into(graph));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, unsigned long long) {
  return result(ask("copy_graph", {graph}).into(made));
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return result(ask("launch_graph", {stream_number(stream), graph}).status);
}

CUresult cuGraphDestroy(CUgraph graph) { return result(ask("destroy_graph", {graph}).status); }

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return result(ask("destroy_graph", {graph}).status);
}

} // extern "C"
