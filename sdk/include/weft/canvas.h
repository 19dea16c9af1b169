#pragma once

#include <span>
#include <vector>

#include "weft/tensor.h"

namespace weft {

/// Some rows of a channels-last picture, with those around them that a kernel reaches.
struct Band {
  Tensor rows;
  Tensor above = {};  // each is undefined, or too short, where the picture ends
  Tensor below = {};
};

/// The picture that an autoencoder's layers work on. The host may give them only a band of its
/// rows, and then supplies what they need of the rest. By default they have it all.
class Canvas {
 public:
  virtual ~Canvas() = default;
  /// The frames, with `reach` rows around each.
  virtual std::vector<Band> surround(std::span<const Tensor> frames, int64_t /*reach*/) const {
    std::vector<Band> bands;
    for (const Tensor& frame : frames) {
      bands.push_back({frame});
    }
    return bands;
  }
  /// The whole picture's Ops::channel_moments, from the band's.
  virtual Tensor whole_moments(const Tensor& moments) const { return moments; }
};

}  // namespace weft
