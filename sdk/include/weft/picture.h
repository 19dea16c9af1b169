#pragma once

#include <algorithm>
#include <vector>

#include "weft/component.h"
#include "weft/resize.h"
#include "weft/settings.h"

namespace weft {

struct Extent {
  int64_t width = 0;
  int64_t height = 0;
  int64_t frames = 1;
  double frame_rate = 0;  // of a video; a picture has none
};

inline double aspect_of(const Extent& shape) {
  return static_cast<double>(shape.width) / static_cast<double>(shape.height);
}

/// Its sides in whole units, of which each keeps at least one.
inline Extent rounded_down(const Extent& size, int64_t unit) {
  return {std::max(unit, size.width / unit * unit), std::max(unit, size.height / unit * unit)};
}

// The files that a request names. The host has checked that they can be read. All are upright, and
// on the host. Bytes are uint8 [height, width, 3].

class Picture {
 public:
  virtual ~Picture() = default;
  virtual Extent extent() const = 0;
  virtual Tensor bytes() const = 0;

  /// Stretched to this size as diffusers does it: see to_pixels().
  Tensor pixels(const Extent& size) const;
  /// The same as [1, 1, height, width]: one where it is light, and zero where it is dark.
  Tensor mask(const Extent& size) const;
};

class Clip {
 public:
  virtual ~Clip() = default;
  virtual Extent extent() const = 0;
  /// The bytes of the first `size.frames` frames, stretched to that size.
  virtual std::vector<Tensor> bytes(const Extent& size) const = 0;

  /// The same, as pixels: see to_pixels().
  FrameSource pixels(const Extent& size) const;
  /// Its own, as far as a result can have it. A list of pictures has none.
  double frame_rate_or(double fallback) const;
};

/// The result of an earlier run.
struct StoredLatents {
  Extent extent;
  std::vector<int64_t> shape = {};
  /// Reads them, as its Task::final_latents() gave them. Empty in a job that only decodes.
  std::function<Tensor()> values = {};
};

/// Bytes as float32 [1, 3, height, width] in -1..1.
Tensor to_pixels(const Tensor& bytes);

/// What an image processor of transformers does after it has sized a picture.
class PixelNormalizer {
 public:
  explicit PixelNormalizer(const Settings& processor);
  /// Stretches bytes to this size, and returns float32 [1, 3, height, width].
  Tensor operator()(const Tensor& bytes, const Extent& size) const;

 private:
  Filter filter_;
  Tensor mean_;
  Tensor deviation_;
};

}  // namespace weft
