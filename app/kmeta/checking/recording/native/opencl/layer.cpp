// What the loader calls. Older headers lack cl_layer.h, so its two numbers are here.
#include "layer.hpp"

#include <algorithm>
#include <cstring>

namespace {
constexpr cl_uint api_version_query = 0x4240;
constexpr cl_uint api_version = 100;
} // namespace

extern "C" cl_int clGetLayerInfo(cl_uint name, std::size_t size, void *value,
                                 std::size_t *size_out) {
  if (name != api_version_query || (value != nullptr && size < sizeof api_version)) {
    return CL_INVALID_VALUE;
  }
  if (value != nullptr) std::memcpy(value, &api_version, sizeof api_version);
  if (size_out != nullptr) *size_out = sizeof api_version;
  return CL_SUCCESS;
}

extern "C" cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                              const cl_icd_dispatch **table_out) {
  static cl_icd_dispatch table;
  // A process may have two loaders, and one table cannot lead to both.
  if (kmeta::below.clGetPlatformIDs != nullptr) {
    kmeta::tell("cl_second_loader");
    return CL_INVALID_OPERATION;
  }
  *count_out = std::min<cl_uint>(count, sizeof table / sizeof(void *));
  std::memcpy(&kmeta::below, target, *count_out * sizeof(void *));
  table = kmeta::below;
  kmeta::watch_programs(table);
  kmeta::watch_memory(table);
  kmeta::watch_launches(table);
  kmeta::watch_extensions(table);
  *table_out = &table;
  return CL_SUCCESS;
}
