#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <chrono>
#include <vector>

#include "framework/system/descriptor.h"

namespace weft {

/// Waits until one of these descriptors has something to read, or has closed, and says which do.
inline std::vector<bool> await_readable(const std::vector<int>& descriptors,
                                        std::chrono::milliseconds limit) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) {
    watched.push_back({descriptor, POLLIN, 0});
  }
  while (poll(watched.data(), watched.size(), static_cast<int>(limit.count())) < 0 &&
         errno == EINTR) {
  }
  std::vector<bool> readable;
  readable.reserve(watched.size());
  for (const pollfd& each : watched) {
    readable.push_back(each.revents != 0);
  }
  return readable;
}

/// Wakes a thread that waits for descriptors. It is readable from ring() until silence().
class Bell {
 public:
  int number() const { return event_.number(); }
  void ring() const { eventfd_write(number(), 1); }
  bool has_rung() const { return await_readable({number()}, {})[0]; }
  void silence() const {
    eventfd_t rings = 0;
    eventfd_read(number(), &rings);
  }

 private:
  Descriptor event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace weft
