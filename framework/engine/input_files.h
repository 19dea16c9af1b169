#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "weft/picture.h"

namespace weft {

// The files that requests name. Each is read once to check it, and again when it is needed, so that
// a job of many requests holds only the latest pictures. What is wrong with one is an InputError
// that names it.

std::shared_ptr<const Picture> open_picture(const std::filesystem::path& file);
/// Several files are the pictures of the frames.
std::shared_ptr<const Clip> open_clip(const std::vector<std::string>& files, int64_t most_frames);
StoredLatents open_latents(const std::filesystem::path& file);

enum class Clips : std::uint8_t {
  decoded,
  blank,     // their frames are black: a dry run needs only their shape
  deferred,  // to open one that has not been checked lately throws an UncheckedClip
};

/// Sets how this thread treats clips, for as long as it lives.
class ClipScope {
 public:
  explicit ClipScope(Clips clips);
  ~ClipScope();
  ClipScope(const ClipScope&) = delete;
  ClipScope& operator=(const ClipScope&) = delete;

 private:
  Clips before_;
};

/// For a caller that holds a lock: it can let go, check the clip, and try again.
struct UncheckedClip {
  std::function<void()> check;
};

/// Stands for an input of a request whose latents are saved. They hold all that it gave.
class SpentInput : public Picture, public Clip {
 public:
  explicit SpentInput(Extent extent) : extent_(extent) {}
  Extent extent() const override { return extent_; }
  Tensor bytes() const override { throw std::logic_error("saved latents have no inputs"); }
  std::vector<Tensor> bytes(const Extent& /*size*/) const override { return {bytes()}; }

 private:
  Extent extent_;
};

}  // namespace weft
