#pragma once

#include "weft/weights.h"

namespace weft {

/// A square convolution that keeps the picture's size. Its output is channels-last.
class Conv {
 public:
  Conv(const Weights& weights, int64_t inputs, int64_t outputs, int64_t side);
  /// One that is stored with a time axis, `length` frames long.
  Conv(const Weights& weights, int64_t inputs, int64_t outputs, int64_t side, int64_t length);

  /// A defined `residual` receives the result in place.
  Tensor operator()(const Tensor& picture, const Tensor& residual = {}) const;
  /// One frame of the result. If the kernel is longer than `frames`, the earlier ones are zeros.
  Tensor over_frames(std::vector<Tensor> frames, const Tensor& residual = {}) const;
  int64_t length() const { return length_; }

 private:
  friend class DownsamplingConv;
  friend class UpsamplingConv;
  Conv(const WeightLoader& loader, const Tensor& weight, const Tensor& bias);

  std::shared_ptr<const Convolution> convolution_;
  const Canvas* canvas_;
  at::ScalarType dtype_;
  int64_t length_;
  int64_t reach_;
};

/// Doubles a picture by repeating its pixels, and then convolves it 3 by 3. Each of the four new
/// pixels sees only 2 by 2 old ones, so this runs on the small picture, with 4/9 of the work.
class UpsamplingConv {
 public:
  UpsamplingConv(const Weights& weights, int64_t inputs, int64_t outputs);
  Tensor operator()(const Tensor& picture) const;

 private:
  Conv phases_;
};

/// Halves a picture with a 3 by 3 convolution of stride 2. It runs as a 2 by 2 one on squares of
/// four pixels.
class DownsamplingConv {
 public:
  /// The borders that are padded.
  enum class Padding : std::uint8_t { bottom_and_right, all };

  DownsamplingConv(const Weights& weights, int64_t channels, Padding padding);
  /// One that is stored with a time axis, `length` frames long.
  DownsamplingConv(const Weights& weights, int64_t channels, Padding padding, int64_t length);

  Tensor operator()(const Tensor& picture) const { return over_frames({picture}); }
  Tensor over_frames(std::vector<Tensor> frames) const;

 private:
  DownsamplingConv(const Weights& weights, const Tensor& weight, Padding padding);

  Conv squares_;
  int64_t margin_;  // of the result, above and left of the picture
};

/// A channels-last picture as [pixels, channels], without a copy.
Tensor pixels_as_tokens(const Tensor& picture);
/// The reverse, with the height and width of `like`.
Tensor tokens_as_pixels(const Tensor& tokens, const Tensor& like);

}  // namespace weft
