#pragma once

#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "framework/system/descriptor.h"

namespace weft {

/// One end of the socket between a dispatcher and a rank. It carries these messages:
///
///   To every rank    {number, keys, index, file}  Make this result of the request with these keys.
///   To the first     {number, cancel}
///   From every rank  {rested}                     It is free, after this outcome.
///   From the first   {number, stage, step}
///                    {number, report}             The file is whole.
///                    {number, failure}            It will not be.
class Line {
 public:
  explicit Line(int socket) : socket_(socket) {}

  int number() const { return socket_.number(); }
  /// Any thread may. If the other end is gone, receive() will say so.
  void send(const nlohmann::json& message);
  /// Waits for a message. Nothing once the other end is gone.
  std::optional<nlohmann::json> receive() const;

 private:
  bool read(void* bytes, size_t size) const;

  Descriptor socket_;
  std::mutex sending_;
};

}  // namespace weft
