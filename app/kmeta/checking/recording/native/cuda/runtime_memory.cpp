// The runtime's allocations, copies and sets.
#include "runtime.hpp"

namespace kmeta {
namespace {

constexpr std::size_t pitch_alignment_bytes = 512;

Rows rows_at(const cudaPitchedPtr &whole, cudaPos corner = {}) {
  const std::size_t slice_pitch = whole.pitch * whole.ysize;
  const std::size_t offset = corner.z * slice_pitch + corner.y * whole.pitch + corner.x;
  return {Number(whole.ptr).bits + offset, whole.pitch, slice_pitch};
}

Box box_of(cudaExtent extent) { return {extent.width, extent.height, extent.depth}; }

// A texture's array, whose contents kmeta does not keep.
struct Array {
  cudaChannelFormatDesc format;
  cudaExtent extent;
};

int read_from_array(Rows to, Box box, const void *stream) {
  return ask("copy_from_array", {stream_number(stream), box.width, box.height, box.depth,
                                 to.address, to.pitch, to.slice_pitch})
      .status;
}

} // namespace

int copy(const cudaMemcpy3DParms &parts, const void *stream) {
  if (parts.dstArray != nullptr) return 0;
  const Rows to = rows_at(parts.dstPtr, parts.dstPos);
  Box box = box_of(parts.extent);
  if (parts.srcArray == nullptr) {
    return copy(to, rows_at(parts.srcPtr, parts.srcPos), box, direction(parts.kind), stream);
  }
  const cudaChannelFormatDesc &bits = reinterpret_cast<Array *>(parts.srcArray)->format;
  box.width *= (bits.x + bits.y + bits.z + bits.w) / 8;
  return read_from_array(to, box, stream);
}

} // namespace kmeta

using namespace kmeta;

extern "C" {

// ---- Allocations

cudaError_t cudaMalloc(void **pointer, size_t size) {
  return cudaMallocAsync(pointer, size, cudaStreamLegacy);
}

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream) {
  return returned(allocate(Memory::device, size, stream).into(pointer));
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t,
                                    cudaStream_t stream) {
  return cudaMallocAsync(pointer, size, stream);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  *pitch = (width + pitch_alignment_bytes - 1) / pitch_alignment_bytes * pitch_alignment_bytes;
  return cudaMalloc(pointer, *pitch * height);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *made, cudaExtent extent) {
  made->xsize = extent.width;
  made->ysize = extent.height;
  return cudaMallocPitch(&made->ptr, &made->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned) {
  return returned(allocate(Memory::managed, size).into(pointer));
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned) {
  return returned(allocate(Memory::pinned, size).into(pointer));
}

cudaError_t cudaMallocHost(void **pointer, size_t size) { return cudaHostAlloc(pointer, size, 0); }

cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned) {
  return returned(ask("allocate", {Memory::registered, size, pointer, 0}).status);
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned) {
  *on_device = on_host;
  return returned(ask("allocation_size", {on_host}).status);
}

cudaError_t cudaFree(void *pointer) { return cudaFreeAsync(pointer, cudaStreamLegacy); }

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
  return returned(release(Memory::device, pointer, stream));
}

cudaError_t cudaFreeHost(void *pointer) { return returned(release(Memory::pinned, pointer)); }

cudaError_t cudaHostUnregister(void *pointer) {
  return returned(release(Memory::registered, pointer));
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int) {
  return returned(new_handle().into(pool));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int) {
  return returned(new_handle().into(pool));
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *) {
  return returned(new_handle().into(pool));
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  ask("free_bytes").into(free_bytes);
  return returned(ask("total_bytes").into(total_bytes));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *result, const void *pointer) {
  *result = {};
  ask("memory_type", {pointer}).into(&result->type);
  const bool is_known = result->type != cudaMemoryTypeUnregistered;
  result->device = is_known ? 0 : cudaInvalidDeviceId;
  if (is_known) result->devicePointer = const_cast<void *>(pointer);
  if (result->type != cudaMemoryTypeDevice) result->hostPointer = const_cast<void *>(pointer);
  return cudaSuccess;
}

// ---- Copies

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return returned(copy({to}, {from}, {size}, direction(kind), stream));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, size, kind, cudaStreamLegacy);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int, const void *from, int, size_t size,
                                cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void *to, int, const void *from, int, size_t size) {
  return cudaMemcpy(to, from, size, cudaMemcpyDeviceToDevice);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return returned(
      copy({to, to_pitch}, {from, from_pitch}, {width, height}, direction(kind), stream));
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, cudaStreamLegacy);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *parts, cudaStream_t stream) {
  return returned(copy(*parts, stream));
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *parts) {
  return cudaMemcpy3DAsync(parts, cudaStreamLegacy);
}

// ---- Sets

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) {
  return returned(fill({to}, value, 1, {size}, stream));
}

cudaError_t cudaMemset(void *to, int value, size_t size) {
  return cudaMemsetAsync(to, value, size, cudaStreamLegacy);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return returned(fill({to, pitch}, value, 1, {width, height}, stream));
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(to, pitch, value, width, height, cudaStreamLegacy);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return returned(fill(rows_at(to), value, 1, box_of(extent), stream));
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return cudaMemset3DAsync(to, value, extent, cudaStreamLegacy);
}

// ---- Textures and surfaces. A kernel's accesses through them stay open.

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format,
                              cudaExtent extent, unsigned) {
  *array = reinterpret_cast<cudaArray_t>(new Array{*format, extent});
  return cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *format, cudaArray_const_t array) {
  *format = reinterpret_cast<const Array *>(array)->format;
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t, size_t, size_t,
                                  size_t width, size_t height, cudaMemcpyKind) {
  return returned(read_from_array({to, pitch}, {width, height}, cudaStreamLegacy));
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *,
                                    const cudaTextureDesc *, const cudaResourceViewDesc *) {
  return returned(new_handle().into(texture));
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const cudaResourceDesc *) {
  return returned(new_handle().into(surface));
}

} // extern "C"
