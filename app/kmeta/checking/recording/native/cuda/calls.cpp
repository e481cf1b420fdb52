// Memory and streams, and the calls that generated stubs make.
#include "calls.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace kmeta {
namespace {

constexpr int out_of_memory = 2;
// Round host memory, so that a pointer just outside it still names it. allocations.py agrees.
constexpr std::size_t margin_bytes = 1 << 16;
constexpr std::uintptr_t legacy_stream = 1, per_thread_stream = 2;

} // namespace

Reply allocate(Memory kind, std::size_t size, const void *stream) {
  if (kind == Memory::device || size == 0) {
    return ask("allocate", {kind, size, 0, stream_number(stream)});
  }
  if (size > SIZE_MAX / 2) return {out_of_memory};
  void *pages = mmap(nullptr, size + 2 * margin_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return {out_of_memory};
  return ask("allocate", {kind, size, static_cast<char *>(pages) + margin_bytes, 0});
}

int release(Memory kind, Number address, const void *stream) {
  const Reply mapped_bytes = ask("free", {kind, address, stream_number(stream)});
  // The pages go, but their addresses stay taken, so that a later use shows.
  if (mapped_bytes.value != 0) {
    madvise(reinterpret_cast<void *>(address.bits), mapped_bytes.value, MADV_DONTNEED);
  }
  return mapped_bytes.status;
}

int copy(Rows to, Rows from, Box box, Direction direction, const void *stream) {
  return ask("copy",
             {stream_number(stream), direction, box.width, box.height, box.depth, to.address,
              to.pitch, to.slice_pitch, from.address, from.pitch, from.slice_pitch})
      .status;
}

int fill(Rows to, unsigned value, unsigned value_bytes, Box box, const void *stream) {
  return ask("fill", {stream_number(stream), value, value_bytes, box.width, box.height, box.depth,
                      to.address, to.pitch, to.slice_pitch})
      .status;
}

Reply new_handle() {
  static std::atomic<std::uint64_t> last = std::uint64_t{1} << 32;
  return {0, ++last};
}

Number stream_number(const void *stream) {
  const std::uint64_t number = Number(stream).bits;
  if (number == legacy_stream || number > per_thread_stream) return number;
  return per_thread_stream + syscall(SYS_gettid);
}

} // namespace kmeta

extern "C" int kmeta_lacks(const char *name) { return kmeta::ask("lacks", {}, name).status; }

// `declaration` has the function's name and then each pointer that it may write through.
extern "C" int kmeta_library_call(const char *declaration, void *const *pointers, int count) {
  std::string data(reinterpret_cast<const char *>(pointers), count * sizeof(void *));
  return kmeta::ask("library_call", {count}, data.append(declaration)).status;
}
