// Arguments and launches. kmeta hears of a launch before the platform does, and may answer with
// memory whose contents it wants. That is read where the kernel would run: in its queue, after its
// events.
#include "layer.hpp"

#include <array>
#include <set>
#include <string>

namespace kmeta {
namespace {

constexpr std::size_t most_wanted = 64;

// As opencl/launches.py writes it.
struct Wanted {
  enum Kind : std::uint64_t { buffer, svm, usm } kind; // NOLINT(performance-enum-size)
  void *handle;
  std::size_t size_bytes;
};

// While the program has yet to complete one, to wait for the queue may be to wait for ever.
struct UserEvents {
  std::set<cl_event> open;
};

void note_user_event(cl_event event) {
  const auto held = lock();
  lasting<UserEvents>().open.insert(event);
}

cl_int complete(cl_event event, cl_int outcome) {
  const cl_int status = below.clSetUserEventStatus(event, outcome);
  const auto held = lock();
  if (status == CL_SUCCESS) lasting<UserEvents>().open.erase(event);
  return status;
}

bool may_wait() {
  const auto held = lock();
  return lasting<UserEvents>().open.empty();
}

cl_int read_into(char *target, const Wanted &wanted, cl_command_queue queue, cl_uint count,
                 const cl_event *events) {
  const std::size_t size = wanted.size_bytes;
  if (wanted.kind == Wanted::buffer) {
    return below.clEnqueueReadBuffer(queue, static_cast<cl_mem>(wanted.handle), CL_TRUE, 0, size,
                                     target, count, events, nullptr);
  }
  const UsmCopy copy = wanted.kind == Wanted::svm ? below.clEnqueueSVMMemcpy : usm_copy_for(queue);
  if (copy == nullptr) return CL_INVALID_OPERATION;
  return copy(queue, CL_TRUE, target, wanted.handle, size, count, events, nullptr);
}

void announce(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const std::size_t *offset,
              const std::size_t *global, const std::size_t *local, cl_uint count,
              const cl_event *events) {
  if (axes < 1 || axes > 3 || global == nullptr) return;
  std::string sizes;
  for (const std::size_t *some : {global, offset, local}) {
    sizes += bytes_at(some, axes * sizeof *some);
  }
  std::array<Wanted, most_wanted> wanted{};
  const Reply reply = ask("cl_launch",
                          {kernel, axes, offset != nullptr, local != nullptr, wanted.data(),
                           may_wait() ? most_wanted : 0},
                          sizes);
  if (reply.value == 0) return;
  // Each has a byte first, which says whether it could be read. No lock is held meanwhile, as the
  // queue may call the program back.
  std::string contents;
  for (std::size_t place = 0; place < reply.value; ++place) {
    const std::size_t start = contents.size();
    contents.resize(start + 1 + wanted[place].size_bytes);
    const cl_int status = read_into(&contents[start + 1], wanted[place], queue, count, events);
    contents[start] = static_cast<char>(status == CL_SUCCESS);
  }
  ask("cl_contents", {wanted.data()}, contents);
}

cl_int noting_refusal(cl_kernel kernel, cl_int status) {
  if (status != CL_SUCCESS) tell("cl_refused", {kernel, -status});
  return status;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const std::size_t *offset,
              const std::size_t *global, const std::size_t *local, cl_uint count,
              const cl_event *events, cl_event *event) {
  announce(queue, kernel, axes, offset, global, local, count, events);
  return noting_refusal(kernel, below.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global,
                                                             local, count, events, event));
}

cl_int launch_one(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *events,
                  cl_event *event) {
  const std::size_t one = 1;
  announce(queue, kernel, 1, nullptr, &one, &one, count, events);
  return noting_refusal(kernel, below.clEnqueueTask(queue, kernel, count, events, event));
}

cl_int set_argument(cl_kernel kernel, cl_uint place, std::size_t size, const void *value) {
  const cl_int status = below.clSetKernelArg(kernel, place, size, value);
  if (status == CL_SUCCESS) tell("cl_argument", {kernel, place, size}, bytes_at(value, size));
  return status;
}

cl_int set_address(cl_kernel kernel, cl_uint place, const void *address) {
  const cl_int status = below.clSetKernelArgSVMPointer(kernel, place, address);
  if (status == CL_SUCCESS) tell("cl_address", {kernel, place, address});
  return status;
}

} // namespace

void watch_launches(cl_icd_dispatch &table) {
  watch_making<&cl_icd_dispatch::clCreateUserEvent, note_user_event>(table);
  table.clSetUserEventStatus = complete;
  table.clSetKernelArg = set_argument;
  table.clSetKernelArgSVMPointer = set_address;
  table.clEnqueueNDRangeKernel = launch;
  table.clEnqueueTask = launch_one;
}

} // namespace kmeta
