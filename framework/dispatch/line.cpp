#include "framework/dispatch/line.h"

#include <sys/socket.h>

#include <cstring>

namespace weft {

void Line::send(const nlohmann::json& message) {
  std::string bytes(sizeof(uint64_t), '\0');
  nlohmann::json::to_cbor(message, bytes);
  const uint64_t size = bytes.size() - sizeof size;
  std::memcpy(bytes.data(), &size, sizeof size);

  const std::lock_guard lock(sending_);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(number(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      shutdown(number(), SHUT_RDWR);  // half a message must not be taken for a whole one
      return;
    }
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

bool Line::read(void* bytes, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t got = recv(number(), static_cast<char*>(bytes) + done, size - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) {
      return false;
    }
    done += std::max<ssize_t>(got, 0);
  }
  return true;
}

std::optional<nlohmann::json> Line::receive() const {
  uint64_t size = 0;
  if (!read(&size, sizeof size)) {
    return std::nullopt;
  }
  std::vector<uint8_t> bytes(size);
  if (!read(bytes.data(), size)) {
    return std::nullopt;
  }
  return std::make_optional(nlohmann::json::from_cbor(bytes));
}

}  // namespace weft
