// Programs, and the kernels that are made of them.
#include "layer.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <string>
#include <vector>

namespace kmeta {
namespace {

using Notify = void (*)(cl_program, void *);

template <class Query, class Handle> std::string text_of(Query query, Handle handle, cl_uint name) {
  std::size_t size = 0;
  query(handle, name, 0, nullptr, &size);
  std::string text(size, '\0');
  query(handle, name, size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

void describe_source(cl_program program) {
  tell("cl_source", {program}, text_of(below.clGetProgramInfo, program, CL_PROGRAM_SOURCE));
}

void describe_built_in(cl_program program) { tell("cl_binary", {program}); }

cl_program from_il(cl_context context, const void *il, std::size_t size, cl_int *status) {
  cl_program made = below.clCreateProgramWithIL(context, il, size, status);
  if (made != nullptr) tell("cl_il", {made}, bytes_at(il, size));
  return made;
}

cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                       const std::size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                       cl_int *status) {
  cl_program made =
      below.clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, status);
  if (made != nullptr) tell("cl_binary", {made}, bytes_at(binaries[0], sizes[0]));
  return made;
}

// The program may make another of a binary that it takes here.
cl_int program_info(cl_program program, cl_program_info name, std::size_t size, void *value,
                    std::size_t *size_out) {
  const cl_int status = below.clGetProgramInfo(program, name, size, value, size_out);
  if (status != CL_SUCCESS || name != CL_PROGRAM_BINARIES || value == nullptr) return status;
  std::vector<std::size_t> sizes(size / sizeof(void *));
  below.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, size, sizes.data(), nullptr);
  for (std::size_t place = 0; place < sizes.size() && sizes[place] != 0; ++place) {
    tell("cl_binary_taken", {program}, bytes_at(static_cast<void **>(value)[place], sizes[place]));
  }
  return status;
}

// It waits, as the files that the source includes may soon be gone.
void describe_build(cl_program program, const cl_device_id *devices, const char *options,
                    const std::string &headers) {
  std::vector<cl_device_id> own(
      info<cl_uint>(below.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES) + 1);
  below.clGetProgramInfo(program, CL_PROGRAM_DEVICES, own.size() * sizeof(void *), own.data(),
                         nullptr);
  cl_device_id device = devices != nullptr ? devices[0] : own[0];
  std::array<char, PATH_MAX> folder{};
  std::string texts = getcwd(folder.data(), folder.size()) != nullptr ? folder.data() : "";
  texts += '\0' + text_of(below.clGetDeviceInfo, device, CL_DEVICE_VERSION) + '\0';
  ask("cl_build", {program}, texts + (options != nullptr ? options : "") + headers);
}

// A callback may make kernels before the build returns, so the build is told first.
cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
             Notify notify, void *data) {
  if (program != nullptr) describe_build(program, count != 0 ? devices : nullptr, options, "");
  return below.clBuildProgram(program, count, devices, options, notify, data);
}

cl_int compile(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
               cl_uint header_count, const cl_program *headers, const char **names, Notify notify,
               void *data) {
  std::string texts;
  for (cl_uint place = 0; headers != nullptr && names != nullptr && place < header_count; ++place) {
    texts += '\0' + std::string(names[place]) + '\0';
    texts += text_of(below.clGetProgramInfo, headers[place], CL_PROGRAM_SOURCE);
  }
  if (program != nullptr) describe_build(program, count != 0 ? devices : nullptr, options, texts);
  return below.clCompileProgram(program, count, devices, options, header_count, headers, names,
                                notify, data);
}

cl_program link(cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
                cl_uint part_count, const cl_program *parts, Notify notify, void *data,
                cl_int *status) {
  cl_program made = below.clLinkProgram(context, count, devices, options, part_count, parts, notify,
                                        data, status);
  if (made != nullptr) tell("cl_link", {made}, bytes_at(parts, part_count * sizeof(void *)));
  return made;
}

cl_int specialise(cl_program program, cl_uint id, std::size_t size, const void *value) {
  const cl_int status = below.clSetProgramSpecializationConstant(program, id, size, value);
  if (status == CL_SUCCESS) tell("cl_constant", {program, id}, bytes_at(value, size));
  return status;
}

void describe_kernel(cl_kernel kernel) {
  tell("cl_kernel", {kernel, info<cl_program>(below.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM)},
       text_of(below.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME));
}

cl_int all_kernels(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count_out) {
  cl_uint count = 0;
  const cl_int status = below.clCreateKernelsInProgram(program, room, kernels, &count);
  if (status != CL_SUCCESS) return status;
  if (count_out != nullptr) *count_out = count;
  for (cl_uint place = 0; kernels != nullptr && place < count; ++place) {
    describe_kernel(kernels[place]);
  }
  return status;
}

cl_kernel clone(cl_kernel kernel, cl_int *status) {
  cl_kernel made = below.clCloneKernel(kernel, status);
  if (made != nullptr) tell("cl_clone", {made, kernel});
  return made;
}

} // namespace

void watch_programs(cl_icd_dispatch &table) {
  watch_making<&cl_icd_dispatch::clCreateProgramWithSource, describe_source>(table);
  watch_making<&cl_icd_dispatch::clCreateProgramWithBuiltInKernels, describe_built_in>(table);
  watch_making<&cl_icd_dispatch::clCreateKernel, describe_kernel>(table);
  table.clCreateProgramWithIL = from_il;
  table.clCreateProgramWithBinary = from_binary;
  table.clGetProgramInfo = program_info;
  table.clBuildProgram = build;
  table.clCompileProgram = compile;
  table.clLinkProgram = link;
  table.clSetProgramSpecializationConstant = specialise;
  table.clCreateKernelsInProgram = all_kernels;
  table.clCloneKernel = clone;
}

} // namespace kmeta
