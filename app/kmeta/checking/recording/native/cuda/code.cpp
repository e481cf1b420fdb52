// Modules, their kernels and their variables. kmeta hears of each when it is first used.
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "calls.hpp"

namespace kmeta {
namespace {

constexpr std::uint32_t wrapper_magic = 0x466243B1, fatbin_magic = 0xBA55ED50;
constexpr std::size_t most_parameters = 8192, most_accepted = 1024;

// As in fatbinary_section.h.
struct Wrapper {
  std::uint32_t magic, version;
  const void *fatbin;
  const void *const *linked_from;
};

struct FatbinHeader {
  std::uint32_t magic, version;
  std::uint64_t size;
};

bool starts_with(const void *image, std::uint32_t magic) {
  return std::memcmp(image, &magic, sizeof magic) == 0;
}

std::size_t size_of(const void *image) {
  if (starts_with(image, fatbin_magic)) {
    FatbinHeader header{};
    std::memcpy(&header, image, sizeof header);
    return sizeof header + header.size;
  }
  if (std::memcmp(image, ELFMAG, SELFMAG) == 0) {
    Elf64_Ehdr header{};
    std::memcpy(&header, image, sizeof header);
    return std::max(header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize,
                    header.e_phoff + std::size_t{header.e_phnum} * header.e_phentsize);
  }
  return std::strlen(static_cast<const char *>(image));
}

std::string laid_out(const Kernel &kernel, void **arguments) {
  std::string bytes;
  for (const auto [offset, size] : kernel.parameters) {
    bytes.resize(offset);
    bytes.append(static_cast<const char *>(*arguments++), size);
  }
  return bytes;
}

} // namespace

void add_image(Module &module, const void *image) {
  if (!starts_with(image, wrapper_magic)) {
    module.images.push_back(image);
    return;
  }
  const auto *wrapper = static_cast<const Wrapper *>(image);
  if (wrapper->version != 2 || wrapper->linked_from == nullptr) {
    module.images.push_back(wrapper->fatbin);
    return;
  }
  // Linked device code has no PTX, but the objects that it was made from have.
  for (const void *const *part = wrapper->linked_from; *part != nullptr; ++part) {
    module.images.push_back(*part);
  }
}

int load(Module &module) {
  const auto held = lock();
  if (module.sent_on == connection_number()) return 0;
  module.sent_on = connection_number();
  for (const void *image : module.images) {
    tell("add_image", {&module}, {static_cast<const char *>(image), size_of(image)});
  }
  return ask("load_module", {&module}).status;
}

int load(Kernel &kernel) {
  const auto held = lock();
  if (kernel.sent_on == connection_number()) return 0;
  load(*kernel.module);
  std::vector<Parameter> parameters(most_parameters);
  const Reply reply =
      ask("load_kernel", {kernel.module, &kernel, parameters.data(), most_parameters}, kernel.name);
  if (reply.status == 0) {
    parameters.resize(reply.value);
    parameters.shrink_to_fit();
    kernel.parameters = std::move(parameters);
    kernel.sent_on = connection_number();
    kernel.accepted.clear();
  }
  return reply.status;
}

Reply variable_address(Module &module, const std::string &name) {
  load(module);
  return ask("variable_address", {&module}, name);
}

int launch(Kernel &kernel, const Configuration &configuration, void **arguments,
           std::string_view packed) {
  const auto held = lock();
  if (const int status = load(kernel)) return status;
  const std::string bytes =
      arguments != nullptr ? laid_out(kernel, arguments) : std::string(packed);
  const auto &[grid, block, shared_bytes, stream, cluster, is_cooperative] = configuration;
  const std::array<std::uint64_t, 11> key{grid[0],    grid[1],      grid[2],       block[0],
                                          block[1],   block[2],     cluster[0],    cluster[1],
                                          cluster[2], shared_bytes, is_cooperative};
  const Numbers numbers{&kernel, stream_number(stream),
                        key[0],  key[1],
                        key[2],  key[3],
                        key[4],  key[5],
                        key[6],  key[7],
                        key[8],  key[9],
                        key[10]};
  if (!launches_must_wait() && kernel.accepted.count(key) != 0) {
    tell("launch", numbers, bytes);
    return 0;
  }
  const int status = ask("launch", numbers, bytes).status;
  if (kernel.accepted.size() == most_accepted) kernel.accepted.clear();
  if (status == 0) kernel.accepted.insert(key);
  return status;
}

int set_attribute(Kernel &kernel, int attribute, int value) {
  const auto held = lock();
  const int status = ask_about(kernel, "set_kernel_attribute", attribute, value).status;
  kernel.accepted.clear();
  return status;
}

Reply ask_about(Kernel &kernel, std::string_view name, Number first, Number second) {
  if (const int status = load(kernel)) return {status};
  return ask(name, {&kernel, first, second});
}

} // namespace kmeta
