// The functions of extensions bypass the loader, so the program is given wrappers when it asks for
// them. Each platform has functions of its own, and so a slot of its own here.
#include "layer.hpp"

#include <array>
#include <utility>

namespace kmeta {
namespace {

constexpr std::size_t most_platforms = 8;
using Properties = const cl_ulong *;

// Each is a call as it is watched, and takes the platform's own function first.
void *host_alloc(void *(*own)(cl_context, Properties, std::size_t, cl_uint, cl_int *),
                 cl_context context, Properties properties, std::size_t size, cl_uint alignment,
                 cl_int *status) {
  void *made = own(context, properties, size, alignment, status);
  if (made != nullptr) tell("cl_allocate", {made, size, true});
  return made;
}

void *device_alloc(void *(*own)(cl_context, cl_device_id, Properties, std::size_t, cl_uint,
                                cl_int *),
                   cl_context context, cl_device_id device, Properties properties, std::size_t size,
                   cl_uint alignment, cl_int *status) {
  void *made = own(context, device, properties, size, alignment, status);
  if (made != nullptr) tell("cl_allocate", {made, size, true});
  return made;
}

cl_int usm_free(cl_int (*own)(cl_context, void *), cl_context context, void *address) {
  tell("cl_free", {address});
  return own(context, address);
}

cl_int set_address(cl_int (*own)(cl_kernel, cl_uint, const void *), cl_kernel kernel, cl_uint place,
                   const void *address) {
  const cl_int status = own(kernel, place, address);
  if (status == CL_SUCCESS) tell("cl_address", {kernel, place, address});
  return status;
}

cl_mem buffer(cl_mem (*own)(cl_context, Properties, cl_mem_flags, std::size_t, void *, cl_int *),
              cl_context context, Properties properties, cl_mem_flags flags, std::size_t size,
              void *host, cl_int *status) {
  cl_mem made = own(context, properties, flags, size, host, status);
  if (made != nullptr) describe_memory(made);
  return made;
}

cl_program from_il(cl_program (*own)(cl_context, const void *, std::size_t, cl_int *),
                   cl_context context, const void *il, std::size_t size, cl_int *status) {
  cl_program made = own(context, il, size, status);
  if (made != nullptr) tell("cl_il", {made}, bytes_at(il, size));
  return made;
}

cl_int run_commands(cl_int (*own)(cl_uint, void *, void *, cl_uint, const cl_event *, cl_event *),
                    cl_uint queue_count, void *queues, void *commands, cl_uint count,
                    const cl_event *events, cl_event *event) {
  tell("cl_unseen", {}, "clEnqueueCommandBufferKHR");
  return own(queue_count, queues, commands, count, events, event);
}

template <auto Watched> struct Wrappers;

template <class Result, class Own, class... Arguments, Result (*Watched)(Own, Arguments...)>
struct Wrappers<Watched> {
  static inline std::array<Own, most_platforms> owns{};

  template <std::size_t Slot> static Result call(Arguments... arguments) {
    return Watched(owns[Slot], arguments...);
  }

  template <std::size_t... Slots> static void *among(Own own, std::index_sequence<Slots...>) {
    const std::array<Own, most_platforms> wrappers{call<Slots>...};
    const auto held = lock();
    for (std::size_t slot = 0; slot < most_platforms; ++slot) {
      if (owns[slot] == nullptr) owns[slot] = own;
      if (owns[slot] == own) return reinterpret_cast<void *>(wrappers[slot]);
    }
    return nullptr;
  }

  static void *around(void *own) {
    return among(reinterpret_cast<Own>(own), std::make_index_sequence<most_platforms>());
  }
};

void *wrapped(const char *name, void *own) {
  static constexpr std::pair<std::string_view, void *(*)(void *)> watched[] = {
      {"clHostMemAllocINTEL", Wrappers<host_alloc>::around},
      {"clDeviceMemAllocINTEL", Wrappers<device_alloc>::around},
      {"clSharedMemAllocINTEL", Wrappers<device_alloc>::around},
      {"clMemFreeINTEL", Wrappers<usm_free>::around},
      {"clMemBlockingFreeINTEL", Wrappers<usm_free>::around},
      {"clSetKernelArgMemPointerINTEL", Wrappers<set_address>::around},
      {"clCreateBufferWithPropertiesINTEL", Wrappers<buffer>::around},
      {"clCreateProgramWithILKHR", Wrappers<from_il>::around},
      {"clEnqueueCommandBufferKHR", Wrappers<run_commands>::around},
  };
  for (const auto &[known, around] : watched) {
    if (own != nullptr && known == name) return around(own);
  }
  return own;
}

void *for_platform(cl_platform_id platform, const char *name) {
  return wrapped(name, below.clGetExtensionFunctionAddressForPlatform(platform, name));
}

void *for_any(const char *name) { return wrapped(name, below.clGetExtensionFunctionAddress(name)); }

} // namespace

UsmCopy usm_copy_for(cl_command_queue queue) {
  auto *device = info<cl_device_id>(below.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  auto *platform = info<cl_platform_id>(below.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  return reinterpret_cast<UsmCopy>(
      below.clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMemcpyINTEL"));
}

void watch_extensions(cl_icd_dispatch &table) {
  table.clGetExtensionFunctionAddressForPlatform = for_platform;
  table.clGetExtensionFunctionAddress = for_any;
}

} // namespace kmeta
