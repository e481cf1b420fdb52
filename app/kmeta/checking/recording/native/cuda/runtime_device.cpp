// The runtime's errors, and its questions about the device. kmeta has the answers.
#include <utility>

#include "runtime.hpp"

extern "C" const char *kmeta_runtime_error_name(int error);

namespace kmeta {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

template <class T> void get(T &field, cudaDeviceAttr attribute) {
  ask("device_attribute", {attribute, 0}).into(&field);
}

// Attributes that follow each other, such as those for x, y and z.
template <class T, int count> void get(T (&fields)[count], cudaDeviceAttr first) {
  for (int place = 0; place < count; ++place) {
    get(fields[place], static_cast<cudaDeviceAttr>(first + place));
  }
}

cudaDeviceProp properties() {
  cudaDeviceProp made{};
  ask("device_name", {made.name, sizeof made.name});
  ask("total_bytes").into(&made.totalGlobalMem);
  get(made.major, cudaDevAttrComputeCapabilityMajor);
  get(made.minor, cudaDevAttrComputeCapabilityMinor);
  get(made.multiProcessorCount, cudaDevAttrMultiProcessorCount);
  get(made.warpSize, cudaDevAttrWarpSize);
  get(made.maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
  get(made.maxThreadsDim, cudaDevAttrMaxBlockDimX);
  get(made.maxGridSize, cudaDevAttrMaxGridDimX);
  get(made.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
  get(made.maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
  get(made.regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
  get(made.regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
  get(made.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
  get(made.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  get(made.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  get(made.reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock);
  get(made.totalConstMem, cudaDevAttrTotalConstantMemory);
  get(made.l2CacheSize, cudaDevAttrL2CacheSize);
  get(made.persistingL2CacheMaxSize, cudaDevAttrMaxPersistingL2CacheSize);
  get(made.accessPolicyMaxWindowSize, cudaDevAttrMaxAccessPolicyWindowSize);
  get(made.memPitch, cudaDevAttrMaxPitch);
  get(made.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth);
  get(made.textureAlignment, cudaDevAttrTextureAlignment);
  get(made.texturePitchAlignment, cudaDevAttrTexturePitchAlignment);
  get(made.surfaceAlignment, cudaDevAttrSurfaceAlignment);
  get(made.maxTexture1D, cudaDevAttrMaxTexture1DWidth);
  get(made.maxTexture2D, cudaDevAttrMaxTexture2DWidth);
  get(made.maxTexture3D, cudaDevAttrMaxTexture3DWidth);
  get(made.asyncEngineCount, cudaDevAttrAsyncEngineCount);
  get(made.canMapHostMemory, cudaDevAttrCanMapHostMemory);
  get(made.concurrentKernels, cudaDevAttrConcurrentKernels);
  get(made.concurrentManagedAccess, cudaDevAttrConcurrentManagedAccess);
  get(made.cooperativeLaunch, cudaDevAttrCooperativeLaunch);
  get(made.clusterLaunch, cudaDevAttrClusterLaunch);
  get(made.ECCEnabled, cudaDevAttrEccEnabled);
  get(made.hostRegisterSupported, cudaDevAttrHostRegisterSupported);
  get(made.managedMemory, cudaDevAttrManagedMemory);
  get(made.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported);
  get(made.streamPrioritiesSupported, cudaDevAttrStreamPrioritiesSupported);
  get(made.unifiedAddressing, cudaDevAttrUnifiedAddressing);
#if CUDART_VERSION < 13000
  get(made.clockRate, cudaDevAttrClockRate);
  get(made.memoryClockRate, cudaDevAttrMemoryClockRate);
  get(made.deviceOverlap, cudaDevAttrGpuOverlap);
#endif
  return made;
}

} // namespace

cudaError_t returned(int status) {
  if (status != cudaSuccess) last_error = static_cast<cudaError_t>(status);
  return static_cast<cudaError_t>(status);
}

} // namespace kmeta

using namespace kmeta;

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return last_error; }

const char *cudaGetErrorName(cudaError_t error) { return kmeta_runtime_error_name(error); }

const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : cudaGetErrorName(error);
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaGetDeviceCount(int *count) { return returned(Reply{0, 1}.into(count)); }

cudaError_t cudaGetDevice(int *device) { return returned(Reply{}.into(device)); }

cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *) { return cudaGetDevice(device); }

cudaError_t cudaSetDevice(int device) {
  return returned(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  return returned(Reply{0, cudaDeviceMapHost}.into(flags));
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int, int) { return returned(Reply{}.into(can)); }

cudaError_t cudaDeviceReset() { return returned(ask("reset").status); }

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
  return returned(ask("device_attribute", {attribute, device}).into(value));
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  return returned(ask("device_limit", {limit}).into(value));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *result, int device) {
  static const cudaDeviceProp known = properties();
  *result = known;
  return cudaSetDevice(device);
}

} // extern "C"
