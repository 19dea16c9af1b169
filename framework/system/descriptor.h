#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

namespace weft {

/// Throws errno as a std::system_error unless a system call succeeded.
inline void check_call(bool succeeded) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category());
  }
}

/// Owns an open file or socket.
class Descriptor {
 public:
  /// Takes the result of the call that opened it, and throws if that failed.
  explicit Descriptor(int number) : number_(number) { check_call(number >= 0); }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }
  /// Leads this process to the file, even if it has no name.
  std::string path() const { return "/proc/self/fd/" + std::to_string(number_); }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = ::write(number_, bytes.data(), bytes.size());
      check_call(written >= 0);
      bytes.remove_prefix(written);
    }
  }

 private:
  int number_;
};

}  // namespace weft
