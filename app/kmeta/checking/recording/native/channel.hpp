// The line from a recorded program to kmeta. channel.py is its other end, and has the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <string_view>
#include <type_traits>

namespace kmeta {

// An integer, an enumerator or a pointer, as 64 bits.
struct Number {
  std::uint64_t bits;

  template <class T> Number(T value) : bits(static_cast<std::uint64_t>(value)) {}
  template <class T> Number(T *pointer) : bits(reinterpret_cast<std::uintptr_t>(pointer)) {}
  Number(std::nullptr_t) : bits(0) {}
};

using Numbers = std::initializer_list<Number>;

struct Reply {
  // The error code for the program, or 0.
  int status = 0;
  std::uint64_t value = 0;

  // Stores the value unless the call failed, and gives the status.
  template <class T> int into(T *result) const {
    if (status == 0 && result != nullptr) {
      if constexpr (std::is_pointer_v<T>) {
        *result = reinterpret_cast<T>(value);
      } else {
        *result = static_cast<T>(value);
      }
    }
    return status;
  }
};

// Sends a call and waits for its reply. Meanwhile kmeta may read and write this process's memory.
Reply ask(std::string_view name, Numbers numbers = {}, std::string_view data = {});

// Sends a call that needs no reply.
void tell(std::string_view name, Numbers numbers = {}, std::string_view data = {});

// Whether a launch must wait, as kmeta may have to read the host's memory for it.
bool launches_must_wait();

// Changes in the child of a fork, which has a line of its own and must say everything anew.
unsigned connection_number();

// Guards the line, and all that the stand-ins remember.
std::unique_lock<std::recursive_mutex> lock();

// Calls arrive before main and after it, so state is made on first use and never destroyed.
template <class T> T &lasting() {
  static T *const made = new T;
  return *made;
}

} // namespace kmeta
