// Buffers, images, samplers and shared virtual memory. An end is told before it is passed on, as
// another thread may be given the same handle at once.
#include "layer.hpp"

namespace kmeta {

void describe_memory(cl_mem memory) {
  const auto number = [&](cl_mem_info name) {
    return info<std::size_t>(below.clGetMemObjectInfo, memory, name);
  };
  const auto of_image = [&](cl_image_info name) {
    return info<std::size_t>(below.clGetImageInfo, memory, name);
  };
  const auto type = info<cl_mem_object_type>(below.clGetMemObjectInfo, memory, CL_MEM_TYPE);
  const auto parent = info<cl_mem>(below.clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
  if (type == CL_MEM_OBJECT_BUFFER) {
    tell("cl_buffer",
         {memory, parent, number(CL_MEM_SIZE), number(CL_MEM_OFFSET), number(CL_MEM_HOST_PTR)});
  } else {
    tell("cl_image",
         {memory, parent, of_image(CL_IMAGE_ELEMENT_SIZE), of_image(CL_IMAGE_WIDTH),
          of_image(CL_IMAGE_HEIGHT), of_image(CL_IMAGE_DEPTH), of_image(CL_IMAGE_ARRAY_SIZE)});
  }
}

namespace {

void describe_sampler(cl_sampler sampler) {
  const auto number = [&](cl_sampler_info name) {
    return info<cl_uint>(below.clGetSamplerInfo, sampler, name);
  };
  tell("cl_sampler", {sampler, number(CL_SAMPLER_NORMALIZED_COORDS),
                      number(CL_SAMPLER_ADDRESSING_MODE) - CL_ADDRESS_NONE,
                      number(CL_SAMPLER_FILTER_MODE) - CL_FILTER_NEAREST});
}

cl_int retain(cl_mem memory) {
  tell("cl_retain", {memory});
  return below.clRetainMemObject(memory);
}

cl_int release(cl_mem memory) {
  tell("cl_release", {memory});
  return below.clReleaseMemObject(memory);
}

void *allocate(cl_context context, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
  void *made = below.clSVMAlloc(context, flags, size, alignment);
  if (made != nullptr) tell("cl_allocate", {made, size, false});
  return made;
}

void free_now(cl_context context, void *address) {
  tell("cl_free", {address});
  below.clSVMFree(context, address);
}

using FreeAll = void (*)(cl_command_queue, cl_uint, void **, void *);

// A function that the program gives does the freeing by itself.
cl_int free_later(cl_command_queue queue, cl_uint address_count, void **addresses, FreeAll own,
                  void *data, cl_uint count, const cl_event *events, cl_event *event) {
  for (cl_uint place = 0; own == nullptr && addresses != nullptr && place < address_count;
       ++place) {
    tell("cl_free", {addresses[place]});
  }
  return below.clEnqueueSVMFree(queue, address_count, addresses, own, data, count, events, event);
}

template <auto... Entries> void watch_objects(cl_icd_dispatch &table) {
  (watch_making<Entries, describe_memory>(table), ...);
}

} // namespace

void watch_memory(cl_icd_dispatch &table) {
  using Table = cl_icd_dispatch;
  watch_objects<&Table::clCreateBuffer, &Table::clCreateBufferWithProperties,
                &Table::clCreateSubBuffer, &Table::clCreateImage, &Table::clCreateImage2D,
                &Table::clCreateImage3D, &Table::clCreateImageWithProperties,
                &Table::clCreateFromGLBuffer, &Table::clCreateFromGLTexture>(table);
  watch_making<&Table::clCreateSampler, describe_sampler>(table);
  watch_making<&Table::clCreateSamplerWithProperties, describe_sampler>(table);
  table.clRetainMemObject = retain;
  table.clReleaseMemObject = release;
  table.clSVMAlloc = allocate;
  table.clSVMFree = free_now;
  table.clEnqueueSVMFree = free_later;
}

} // namespace kmeta
