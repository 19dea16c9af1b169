#pragma once

#include <cstdint>
#include <string>

namespace weft {

struct Tokens;

/// What a block of a transformer or a ControlNet made of one rank's tokens.
struct BlockResult {
  const std::string& component;
  int64_t branch;
  int64_t block;
  int64_t first_token;  // of this rank's main ones, among all
  const Tokens& tokens;
};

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
  /// After each block that is not replayed.
  virtual void ran_block(const BlockResult& /*result*/) {}
  /// Often: before each block and each tensor that is read, and between frames.
  virtual void poll() {}
};

/// Passes on to another all that it does not override.
class Relay : public Observer {
 public:
  explicit Relay(Observer& next) : next_(&next) {}

  void begin(const std::string& stage) override { next_->begin(stage); }
  void stepped(int64_t done, int64_t total) override { next_->stepped(done, total); }
  void decoded(const std::string& unit, int64_t done, int64_t total) override {
    next_->decoded(unit, done, total);
  }
  void ran_block(const BlockResult& result) override { next_->ran_block(result); }
  void poll() override { next_->poll(); }

 private:
  Observer* next_;
};

}  // namespace weft
