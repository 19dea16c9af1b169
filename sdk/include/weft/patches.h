#pragma once

#include "weft/picture.h"
#include "weft/tensor.h"

namespace weft {

/// A video's or a picture's size in tokens, each of which is a square patch of one frame's latents.
struct TokenGrid {
  int64_t frames = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t patch = 1;

  /// The tokens of a picture, each `side` pixels long.
  static TokenGrid of_picture(const Extent& size, int64_t side, int64_t patch) {
    return {1, size.height / side, size.width / side, patch};
  }

  TokenGrid with_frames(int64_t count) const { return {count, rows, columns, patch}; }
  int64_t tokens() const { return frames * rows * columns; }
  /// [channels, frames, height, width], for tokens of this width.
  std::vector<int64_t> latent_shape(int64_t token_width) const {
    return {token_width / (patch * patch), frames, rows * patch, columns * patch};
  }
  /// Latents of that shape as [tokens, channels * patch * patch].
  Tensor pack(const Tensor& latents) const;
  Tensor unpack(const Tensor& tokens) const;
  /// Each token's frame, row and column: float32 [tokens, 3].
  Tensor positions() const;
};

}  // namespace weft
