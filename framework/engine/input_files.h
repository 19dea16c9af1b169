#pragma once

#include <filesystem>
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

/// While one lives, this thread gets black frames for any clip: a dry run needs only their shape.
struct BlankClips {
  BlankClips();
  ~BlankClips();
  BlankClips(const BlankClips&) = delete;
  BlankClips& operator=(const BlankClips&) = delete;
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
