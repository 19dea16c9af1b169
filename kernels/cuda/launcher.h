#pragma once

#include <cstdint>

#include "kernels/format.h"
#include "weft/packing.h"
#include "weft/quantization.h"

// The arguments of the GPU kernels. Tensors are contiguous and aligned to 16 bytes, and their
// widths are multiples of kPack.
namespace weft::cuda {

constexpr int kPack = 8;  // values that a thread loads at once

/// out = [silu](normalised(in) * (gain_offset + gain) + shift)
struct Normalize {
  Format format;
  const void* in;
  void* out;
  int64_t rows;
  int64_t width;
  bool centered;
  float eps;
  float gain_offset;
  const void* gain;
  const void* shift;  // may be null
  bool silu;
};

struct QkNormRope {
  Format format;
  void* qkv;
  int64_t tokens;
  int64_t heads;
  int64_t head_size;
  float eps;
  const void* gains;
  const float* rotation;
};

/// [tokens, parts, width], in which only the tokens may lie apart.
struct TokenParts {
  Format format;
  void* data;
  int64_t tokens;
  int64_t parts;
  int64_t width;
  int64_t token_stride;
};

struct SumSquares : TokenParts {
  float* sums;
};

struct ScaleAndRotate : TokenParts {
  const float* factors;
  const void* gains;
  const float* rotation;  // may be null
  int64_t period;         // the rotation's width
};

/// residual += gate * x
struct GatedAdd {
  Format format;
  void* residual;
  const void* gate;
  const void* x;  // null for ones
  int64_t rows;
  int64_t width;
};

/// The mean and variance of each channel in each run of pixels: [runs, 2, channels].
struct RunMoments {
  Format format;
  const void* in;
  float* out;
  int64_t pixels;
  int64_t channels;
  int64_t run_length;
};

struct ScaleChannels {
  Format format;
  const void* in;
  void* out;
  int64_t pixels;
  int64_t channels;
  const float* scale;
  const float* shift;
  bool silu;
};

/// out = quantised([gelu_tanh](in, normalised as above if there is a gain))
struct Quantize {
  Normalize values;  // without silu
  bool gelu_tanh;
  Quantization quantization;
};

/// out = sums * row_scales * column_scales + bias
struct ScaleSums {
  Format format;
  const int32_t* sums;
  void* out;
  int64_t rows;
  int64_t width;
  const float* row_scales;
  int64_t scale_stride;  // between two of those
  const float* column_scales;
  const void* bias;  // may be null
};

/// out = unpacked(in) * scales
struct Unpack {
  Format format;
  Packing packing;
  const uint8_t* in;  // needs no alignment
  void* out;
  int64_t rows;
  int64_t width;
  int64_t row_bytes;
  const float* scales;  // may be null
};

/// Runs kernels: on a GPU, or thread by thread on the host in tests.
class Launcher {
 public:
  virtual ~Launcher() = default;
  virtual void launch(const Normalize& arguments) const = 0;
  virtual void launch(const QkNormRope& arguments) const = 0;
  virtual void launch(const SumSquares& arguments) const = 0;
  virtual void launch(const ScaleAndRotate& arguments) const = 0;
  virtual void launch(const GatedAdd& arguments) const = 0;
  virtual void launch(const RunMoments& arguments) const = 0;
  virtual void launch(const ScaleChannels& arguments) const = 0;
  virtual void launch(const Quantize& arguments) const = 0;
  virtual void launch(const ScaleSums& arguments) const = 0;
  virtual void launch(const Unpack& arguments) const = 0;
};

}  // namespace weft::cuda
