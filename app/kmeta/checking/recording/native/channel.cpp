#include "channel.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

namespace kmeta {
namespace {

constexpr int most_frames = 24;
constexpr int not_permitted = 800;
constexpr std::size_t most_stacks = 1 << 16;
constexpr std::size_t chunk_bytes = 1 << 16;

using Stack = std::array<void *, most_frames>;

struct Header {
  std::uint64_t data_bytes;
  std::uint32_t stack;
  std::uint16_t number_count;
  std::uint8_t name_bytes;
  std::uint8_t waits;
};

enum class Verb : std::uint8_t { reply, read, write, fill, move, call };

struct Command {
  std::uint64_t verb, first, second, third;
};

struct Line {
  std::recursive_mutex *mutex = new std::recursive_mutex;
  int socket = -1;
  unsigned number = 1;
  bool launches_must_wait = false;
  // The line is in the middle of a call then, and CUDA allows no other.
  bool is_in_host_function = false;
  std::map<Stack, std::uint32_t> stacks;

  Line() {
    pthread_atfork([] { lasting<Line>().mutex->lock(); }, [] { lasting<Line>().mutex->unlock(); },
                   [] { lasting<Line>().start_anew(); });
  }

  void start_anew() {
    // The old mutex belongs to a thread of the parent.
    mutex = new std::recursive_mutex;
    if (socket >= 0) close(socket);
    socket = -1;
    ++number;
    stacks.clear();
  }
};

[[noreturn]] void give_up(const char *why) {
  static_cast<void>(std::fprintf(stderr, "kmeta: the recording has ended: %s\n", why));
  _exit(EXIT_FAILURE);
}

int connected() {
  Line &line = lasting<Line>();
  if (line.socket >= 0) return line.socket;
  const char *path = std::getenv("KMETA_RUN_SOCKET");
  if (path == nullptr) give_up("KMETA_RUN_SOCKET is not set");
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  std::strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  line.socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (line.socket < 0) give_up(std::strerror(errno));
  while (connect(line.socket, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0) {
    if (errno != EINTR) give_up(std::strerror(errno));
  }
  return line.socket;
}

void send_all(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(connected(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) give_up(std::strerror(errno));
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

void receive_all(void *buffer, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = recv(connected(), static_cast<char *>(buffer) + done, size - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) give_up("kmeta is gone");
    done += std::max<ssize_t>(got, 0);
  }
}

template <class T> void append(std::string &message, const T &value) {
  message.append(reinterpret_cast<const char *>(&value), sizeof value);
}

void send_call(std::string_view name, Numbers numbers, std::string_view data, std::uint32_t stack,
               bool waits) {
  std::string message;
  append(message, Header{data.size(), stack, static_cast<std::uint16_t>(numbers.size()),
                         static_cast<std::uint8_t>(name.size()), waits});
  for (const Number number : numbers) append(message, number.bits);
  send_all(message.append(name).append(data));
}

// A stack is spelt out once, as a file and an address in it for each frame. 0 stands for none.
std::uint32_t stack_number() {
  Stack stack{};
  backtrace(stack.data(), most_frames);
  auto &known = lasting<Line>().stacks;
  if (const auto found = known.find(stack); found != known.end()) return found->second;
  if (known.size() == most_stacks) return 0;
  std::string frames;
  for (void *frame : stack) {
    Dl_info symbol;
    link_map *object = nullptr;
    if (dladdr1(frame, &symbol, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP) == 0) continue;
    char *path = realpath(*object->l_name != '\0' ? object->l_name : "/proc/self/exe", nullptr);
    if (path == nullptr) continue;
    frames += std::to_string(Number(frame).bits - object->l_addr) + ' ' + path + '\0';
    std::free(path);
  }
  const auto number = static_cast<std::uint32_t>(known.size() + 1);
  known.emplace(stack, number);
  send_call("stack", {number}, frames, 0, false);
  return number;
}

// Through a buffer, so that a bad address crashes the program as it would with the real runtime.
void transfer(Verb verb, char *memory, std::size_t size) {
  std::string buffer(std::min(size, chunk_bytes), '\0');
  for (std::size_t done = 0; done < size; done += buffer.size()) {
    buffer.resize(std::min(size - done, chunk_bytes));
    if (verb == Verb::read) {
      std::memcpy(buffer.data(), memory + done, buffer.size());
      send_all(buffer);
    } else {
      receive_all(buffer.data(), buffer.size());
      std::memcpy(memory + done, buffer.data(), buffer.size());
    }
  }
}

Reply obey_until_reply() {
  for (;;) {
    Command command{};
    receive_all(&command, sizeof command);
    char *const memory = reinterpret_cast<char *>(command.first);
    switch (const auto verb = static_cast<Verb>(command.verb)) {
    case Verb::reply:
      lasting<Line>().launches_must_wait = command.third != 0;
      return {static_cast<int>(command.first), command.second};
    case Verb::read:
    case Verb::write:
      transfer(verb, memory, command.second);
      break;
    case Verb::fill:
      std::memset(memory, static_cast<int>(command.third), command.second);
      break;
    case Verb::move:
      std::memmove(memory, reinterpret_cast<void *>(command.third), command.second);
      break;
    case Verb::call:
      lasting<Line>().is_in_host_function = true;
      reinterpret_cast<void (*)(void *)>(command.first)(reinterpret_cast<void *>(command.second));
      lasting<Line>().is_in_host_function = false;
      break;
    }
  }
}

} // namespace

Reply ask(std::string_view name, Numbers numbers, std::string_view data) {
  const auto held = lock();
  if (lasting<Line>().is_in_host_function) return {not_permitted};
  send_call(name, numbers, data, stack_number(), true);
  return obey_until_reply();
}

void tell(std::string_view name, Numbers numbers, std::string_view data) {
  const auto held = lock();
  if (!lasting<Line>().is_in_host_function) send_call(name, numbers, data, stack_number(), false);
}

bool launches_must_wait() { return lasting<Line>().launches_must_wait; }

unsigned connection_number() { return lasting<Line>().number; }

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(*lasting<Line>().mutex); }

} // namespace kmeta
