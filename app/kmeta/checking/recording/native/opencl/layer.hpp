// A layer of OpenCL's loader. It tells kmeta of each call that bears on a launch, and passes it on.
// checking/recording/opencl has the rules.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include "../channel.hpp"

namespace kmeta {

// The next layer, or the platform.
inline cl_icd_dispatch below{};

void watch_programs(cl_icd_dispatch &table);
void watch_memory(cl_icd_dispatch &table);
void watch_launches(cl_icd_dispatch &table);
void watch_extensions(cl_icd_dispatch &table);

void describe_memory(cl_mem memory);

// The function that copies the unified shared memory of a queue's platform, or null.
using UsmCopy = cl_int (*)(cl_command_queue, cl_bool, void *, const void *, std::size_t, cl_uint,
                           const cl_event *, cl_event *);
UsmCopy usm_copy_for(cl_command_queue queue);

inline std::string_view bytes_at(const void *start, std::size_t size) {
  return start == nullptr ? "" : std::string_view(static_cast<const char *>(start), size);
}

// A value that cannot be had is 0.
template <class T, class Query, class Handle> T info(Query query, Handle handle, cl_uint name) {
  T value{};
  query(handle, name, sizeof value, &value, nullptr); // NOLINT(bugprone-sizeof-expression)
  return value;
}

// Passes a call on, and then gives `Made` the object that it has made.
template <auto Entry, auto Made, class Handle, class... Arguments>
Handle making(Arguments... arguments) {
  const Handle made = (below.*Entry)(arguments...);
  if (made != nullptr) Made(made);
  return made;
}

template <auto Entry, auto Made> void watch_making(cl_icd_dispatch &table) {
  table.*Entry = making<Entry, Made>;
}

} // namespace kmeta
