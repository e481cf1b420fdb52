// What the runtime and the driver have in common. Their error codes are the same numbers.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "../channel.hpp"

namespace kmeta {

// ---- Code

struct Module {
  // Fatbins, which are sent only once the module is used.
  std::vector<const void *> images;
  // The connection on which kmeta has heard of it.
  unsigned sent_on = 0;
};

using Extents = std::array<unsigned, 3>;

struct Configuration {
  Extents grid{}, block{};
  std::size_t shared_bytes = 0;
  const void *stream = nullptr;
  Extents cluster{};
  bool is_cooperative = false;
};

struct Parameter {
  std::uint32_t offset, size;
};

struct Kernel {
  Module *module;
  std::string name;
  unsigned sent_on = 0;
  std::vector<Parameter> parameters{};
  // Those for which the launch is known to start, so that no reply is needed.
  std::set<std::array<std::uint64_t, 11>> accepted{};
};

// The image is a fatbin, its wrapper, a cubin or PTX.
void add_image(Module &module, const void *image);
int load(Module &module);
int load(Kernel &kernel);
Reply variable_address(Module &module, const std::string &name);
// With a pointer to each argument, or else with all of them packed.
int launch(Kernel &kernel, const Configuration &configuration, void **arguments,
           std::string_view packed = {});
int set_attribute(Kernel &kernel, int attribute, int value);
Reply ask_about(Kernel &kernel, std::string_view name, Number first = 0, Number second = 0);

// ---- Memory

enum class Memory : std::uint8_t { device, managed, pinned, registered };

// Which sides of a copy must be the device's, as the bits of cudaMemcpyKind give them.
enum class Direction : std::uint8_t { any = 0, to_device = 1, from_device = 2, within_device = 3 };

struct Rows {
  Number address;
  std::size_t pitch = 0, slice_pitch = 0;
};

struct Box {
  std::size_t width, height = 1, depth = 1;
};

Reply allocate(Memory kind, std::size_t size, const void *stream = nullptr);
int release(Memory kind, Number address, const void *stream = nullptr);
int copy(Rows to, Rows from, Box box, Direction direction, const void *stream = nullptr);
int fill(Rows to, unsigned value, unsigned value_bytes, Box box, const void *stream = nullptr);

// ---- Streams

// For a stream, an event or anything else that only needs a name.
Reply new_handle();
// Each thread has a default stream of its own, as far as a capture goes.
Number stream_number(const void *stream);

} // namespace kmeta
