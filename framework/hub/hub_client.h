#pragma once

#include <stdexcept>

#include "framework/hub/address.h"
#include "framework/hub/hub_options.h"
#include "framework/hub/snapshot.h"
#include "framework/hub/transport.h"

namespace weft {

/// A failure that may pass, unlike a refusal, which is an InputError.
class HubUnavailable : public std::runtime_error {
 public:
  explicit HubUnavailable(const std::string& reason, std::chrono::seconds pause = {})
      : std::runtime_error(reason), asked_pause(pause) {}

  std::chrono::seconds asked_pause;
};

/// The hub's protocol. Each call makes one attempt.
class HubClient {
 public:
  HubClient(const HubOptions& options, Poll poll) : options_(&options), poll_(std::move(poll)) {}

  Snapshot list(const HubAddress& address) const;
  Blob describe(const HubFile& file) const;
  /// Asks for the bytes from `offset` on. With status 200, they are those from the start.
  void read(const HubFile& file, uint64_t offset, const Receiver& receive) const;

  /// Repeats an attempt while the hub is unavailable, with growing pauses. It gives up after a few
  /// in which `progress` has not reached a new height.
  void persist(
      const std::function<void()>& attempt,
      const std::function<uint64_t()>& progress = [] { return 0; }) const;
  const Poll& poll() const { return poll_; }

 private:
  HttpRequest request_for(const std::string& path, std::chrono::seconds patience) const;
  /// Follows redirects, and throws unless the last reply is a success.
  HttpReply exchange(HttpRequest request, const std::string& repository) const;
  [[noreturn]] void refuse(const HttpReply& reply, bool from_hub,
                           const std::string& repository) const;
  /// Text from a server, made fit for a message.
  std::string quotable(std::string text) const;

  const HubOptions* options_;
  Poll poll_;
};

}  // namespace weft
