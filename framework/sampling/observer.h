#pragma once

#include <cstdint>
#include <string>

namespace weft {

/// Follows the engine's work. Any of these may throw to stop it.
class Observer {
 public:
  virtual ~Observer() = default;
  /// "loading vae", "encoding", "decoding".
  virtual void begin(const std::string& /*stage*/) {}
  /// Before the first denoising step, and after each.
  virtual void stepped(int64_t /*done*/, int64_t /*total*/) {}
  /// Before the first "frame" of a clip or "tile" is decoded, and after each.
  virtual void decoded(const std::string& /*unit*/, int64_t /*done*/, int64_t /*total*/) {}
  /// Often: before each block and each tensor that is read, and between frames.
  virtual void poll() {}
};

}  // namespace weft
