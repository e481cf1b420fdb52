// The driver's modules, libraries and launches. A library is a module, and its kernels functions.
#include <cuda.h>

#include <fstream>
#include <sstream>

#include "calls.hpp"

using namespace kmeta;

namespace {

CUresult result(int status) { return static_cast<CUresult>(status); }

Module &module_of(const void *handle) { return *static_cast<Module *>(const_cast<void *>(handle)); }

Kernel &kernel_of(const void *handle) { return *static_cast<Kernel *>(const_cast<void *>(handle)); }

// The program may free the image, so it is sent at once.
template <class Handle> CUresult load_image(Handle *handle, const void *image) {
  auto *module = new Module;
  add_image(*module, image);
  *handle = reinterpret_cast<Handle>(module);
  const int status = load(*module);
  module->images.clear();
  return result(status);
}

template <class Handle> CUresult load_file(Handle *handle, const char *path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  auto *module = new Module;
  *handle = reinterpret_cast<Handle>(module);
  const auto held = lock();
  tell("add_image", {module}, bytes.str());
  return result(load(*module));
}

template <class Handle> CUresult find_kernel(Handle *handle, const void *module, const char *name) {
  auto *kernel = new Kernel{&module_of(module), name};
  *handle = reinterpret_cast<Handle>(kernel);
  return result(ask("has_kernel", {module}, name).status);
}

CUresult find_variable(CUdeviceptr *address, size_t *size, const void *module, const char *name) {
  const Reply found = variable_address(module_of(module), name);
  if (found.into(address) != 0) return result(found.status);
  return result(ask("allocation_size", {found.value}).into(size));
}

std::string_view packed_in(void **extra) {
  const char *bytes = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) bytes = static_cast<const char *>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<std::size_t *>(extra[1]);
  }
  return bytes == nullptr ? std::string_view() : std::string_view(bytes, size);
}

} // namespace

extern "C" {

CUresult cuModuleLoad(CUmodule *module, const char *path) { return load_file(module, path); }

CUresult cuModuleLoadData(CUmodule *module, const void *image) { return load_image(module, image); }

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned, CUjit_option *,
                            void **) {
  return load_image(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
  return load_image(module, image);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return find_kernel(function, module, name);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
  return find_variable(address, size, module, name);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *, void **, unsigned,
                           CUlibraryOption *, void **, unsigned) {
  return load_image(library, image);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *, void **,
                               unsigned, CUlibraryOption *, void **, unsigned) {
  return load_file(library, path);
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
  *module = reinterpret_cast<CUmodule>(library);
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
  return find_kernel(kernel, library, name);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library,
                            const char *name) {
  return find_variable(address, size, library, name);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  *function = reinterpret_cast<CUfunction>(kernel);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  return result(ask_about(kernel_of(function), "kernel_attribute", attribute).into(value));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return result(set_attribute(kernel_of(function), attribute, value));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice) {
  return result(set_attribute(kernel_of(kernel), attribute, value));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return result(
      ask_about(kernel_of(function), "resident_blocks", threads, shared_bytes).into(blocks));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
  const Configuration configuration{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
  return result(launch(kernel_of(function), configuration, arguments, packed_in(extra)));
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **arguments) {
  const Configuration configuration{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, {}, true};
  return result(launch(kernel_of(function), configuration, arguments));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *given, CUfunction function, void **arguments,
                          void **extra) {
  Configuration made{{given->gridDimX, given->gridDimY, given->gridDimZ},
                     {given->blockDimX, given->blockDimY, given->blockDimZ},
                     given->sharedMemBytes,
                     given->hStream};
  for (unsigned place = 0; place < given->numAttrs; ++place) {
    const auto &value = given->attrs[place].value;
    if (given->attrs[place].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      made.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    } else if (given->attrs[place].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      made.is_cooperative = value.cooperative != 0;
    }
  }
  return result(launch(kernel_of(function), made, arguments, packed_in(extra)));
}

} // extern "C"
