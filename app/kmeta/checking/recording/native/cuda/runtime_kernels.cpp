// The runtime's kernels and variables: what nvcc's generated code registers, and launches.
#include <unordered_map>

#include "runtime.hpp"

namespace kmeta {
namespace {

struct Variable {
  Module *module;
  std::string name;
};

using Kernels = std::unordered_map<const void *, Kernel *>;
using Variables = std::unordered_map<const void *, Variable>;

// Between <<< >>> and the kernel's host function. An argument may launch a kernel too.
constexpr int most_nested_launches = 16;
thread_local Configuration pushed[most_nested_launches];
thread_local int pushed_count = 0;

Module &module_of(void **handle) { return *reinterpret_cast<Module *>(handle); }

Reply ask_about(const void *function, std::string_view name, Number first = 0, Number second = 0) {
  Kernel *kernel = kernel_of(function);
  if (kernel == nullptr) return {cudaErrorInvalidDeviceFunction};
  return ask_about(*kernel, name, first, second);
}

Configuration configuration_of(const cudaLaunchConfig_t &given) {
  Configuration made{extents(given.gridDim), extents(given.blockDim), given.dynamicSmemBytes,
                     given.stream};
  for (unsigned place = 0; place < given.numAttrs; ++place) {
    const auto &value = given.attrs[place].val;
    if (given.attrs[place].id == cudaLaunchAttributeClusterDimension) {
      made.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    } else if (given.attrs[place].id == cudaLaunchAttributeCooperative) {
      made.is_cooperative = value.cooperative != 0;
    }
  }
  return made;
}

} // namespace

Kernel *kernel_of(const void *function) {
  const auto held = lock();
  const auto found = lasting<Kernels>().find(function);
  return found == lasting<Kernels>().end() ? nullptr : found->second;
}

int launch(const void *function, const Configuration &configuration, void **arguments) {
  Kernel *kernel = kernel_of(function);
  if (kernel == nullptr) return ask("launch_unknown").status;
  return launch(*kernel, configuration, arguments);
}

Reply symbol_address(const void *symbol) {
  const auto held = lock();
  const auto found = lasting<Variables>().find(symbol);
  if (found == lasting<Variables>().end()) return {cudaErrorInvalidSymbol};
  return variable_address(*found->second.module, found->second.name);
}

} // namespace kmeta

using namespace kmeta;

extern "C" {

// ---- As declared in crt/host_runtime.h and crt/device_functions.h

void **__cudaRegisterFatBinary(void *wrapper) {
  auto *module = new Module;
  add_image(*module, wrapper);
  return reinterpret_cast<void **>(module);
}

void __cudaRegisterFatBinaryEnd(void **) {}

void __cudaUnregisterFatBinary(void **) {}

char __cudaInitModule(void **) { return 1; }

void __cudaRegisterFunction(void **module, const char *function, char *, const char *name, int,
                            uint3 *, uint3 *, dim3 *, dim3 *, int *) {
  const auto held = lock();
  auto *kernel = new Kernel{&module_of(module), name};
  lasting<Kernels>()[function] = kernel;
  lasting<Kernels>()[kernel] = kernel;
}

void __cudaRegisterVar(void **module, char *symbol, char *, const char *name, int, size_t, int,
                       int) {
  const auto held = lock();
  lasting<Variables>()[symbol] = {&module_of(module), name};
}

void __cudaRegisterManagedVar(void **module, void **pointer, char *, const char *name, int,
                              size_t size, int, int) {
  const auto held = lock();
  allocate(Memory::managed, size).into(pointer);
  load(module_of(module));
  ask("place_variable", {module, *pointer}, name);
  lasting<Variables>()[*pointer] = {&module_of(module), name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  if (pushed_count == most_nested_launches) return returned(cudaErrorInvalidConfiguration);
  pushed[pushed_count++] = {extents(grid), extents(block), shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       void *stream) {
  if (pushed_count == 0) return returned(cudaErrorMissingConfiguration);
  const Configuration &last = pushed[--pushed_count];
  *grid = dim3(last.grid[0], last.grid[1], last.grid[2]);
  *block = dim3(last.block[0], last.block[1], last.block[2]);
  *shared_bytes = last.shared_bytes;
  *static_cast<const void **>(stream) = last.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(void **kernel, const void *function) {
  *kernel = kernel_of(function);
  return returned(*kernel == nullptr ? cudaErrorInvalidDeviceFunction : cudaSuccess);
}

cudaError_t __cudaLaunchKernel(void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

// ---- Launches

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return returned(
      launch(function, {extents(grid), extents(block), shared_bytes, stream}, arguments));
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                        void **arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  return returned(
      launch(function, {extents(grid), extents(block), shared_bytes, stream, {}, true}, arguments));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *given, const void *function,
                                void **arguments) {
  return returned(launch(function, configuration_of(*given), arguments));
}

// ---- Questions about a kernel

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *result, const void *function) {
  return __cudaGetKernel(reinterpret_cast<void **>(result), function);
}

cudaError_t cudaFuncSetAttribute(const void *function, cudaFuncAttribute attribute, int value) {
  Kernel *kernel = kernel_of(function);
  if (kernel == nullptr) return returned(cudaErrorInvalidDeviceFunction);
  return returned(set_attribute(*kernel, attribute, value));
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *result, const void *function) {
  *result = {};
  // In the order of the driver's CUfunction_attribute.
  int attribute = 0, status = 0;
  const auto next = [&](auto &field) {
    status = ask_about(function, "kernel_attribute", attribute++).into(&field);
  };
  next(result->maxThreadsPerBlock);
  next(result->sharedSizeBytes);
  next(result->constSizeBytes);
  next(result->localSizeBytes);
  next(result->numRegs);
  next(result->ptxVersion);
  next(result->binaryVersion);
  next(result->cacheModeCA);
  next(result->maxDynamicSharedSizeBytes);
  return returned(status);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                          int threads, size_t shared_bytes) {
  return returned(ask_about(function, "resident_blocks", threads, shared_bytes).into(blocks));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks,
                                                                   const void *function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

// ---- Variables

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol) {
  return returned(symbol_address(symbol).into(address));
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
  const Reply address = symbol_address(symbol);
  return returned(address.status != 0 ? address.status
                                      : ask("allocation_size", {address.value}).into(size));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  const Reply address = symbol_address(symbol);
  if (address.status != 0) return returned(address.status);
  return returned(copy({address.value + offset}, {from}, {size}, direction(kind), stream));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  const Reply address = symbol_address(symbol);
  if (address.status != 0) return returned(address.status);
  return returned(copy({to}, {address.value + offset}, {size}, direction(kind), stream));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               cudaMemcpyKind kind) {
  return cudaMemcpyToSymbolAsync(symbol, from, size, offset, kind, cudaStreamLegacy);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind) {
  return cudaMemcpyFromSymbolAsync(to, symbol, size, offset, kind, cudaStreamLegacy);
}

} // extern "C"
