#pragma once

#include "weft/layers/attention.h"
#include "weft/layers/linear.h"

// Attention whose queries and keys are RMS-normalised across all heads at once.
namespace weft {

/// A TP plan that splits the heads names these norms in a column rule too.
class AcrossHeadsNorm {
 public:
  /// One norm for each name, side by side, and then `others` segments that it leaves alone.
  AcrossHeadsNorm(const Weights& weights, const std::vector<std::string>& names, int64_t others,
                  int64_t width, double eps);

  /// Normalises the first columns of x in place, then rotates their pairs. `rotation` is one
  /// head's table, a table for the whole width, or undefined.
  void operator()(const Tensor& x, const Tensor& rotation = {}) const;

 private:
  const Ops* ops_;
  ChannelShare share_;
  Tensor gains_;  // [names, this rank's channels]
  int64_t segments_;
  int64_t width_;
  double eps_;
};

struct HeadsShape {
  int64_t width;
  int64_t head_size;
  double eps;
};

class SelfAttention {
 public:
  SelfAttention(const Weights& weights, const HeadsShape& shape);

  /// residual += gate * attention(x), in place.
  void add_to(const Tensor& residual, const Tensor& x, const TokenLayout& layout,
              const Modulations& gates) const;

 private:
  Linear qkv_;
  AcrossHeadsNorm qk_norm_;
  Attention attention_;
  Linear out_;
};

enum class Padded : bool { no, yes };

/// The keys and values of a text or a picture, which no step changes.
struct FixedKeys {
  Tensor keys;
  Tensor values;
  int64_t padding;  // how many of the last are alike
};

class KeyProjection {
 public:
  struct Names {
    std::string key = "to_k";
    std::string value = "to_v";
    std::string norm = "norm_k";
  };

  KeyProjection(const Weights& weights, const Names& names, const HeadsShape& shape);
  /// context: [tokens, width], whose last `padding` tokens are alike.
  FixedKeys operator()(const Tensor& context, int64_t padding = 0) const;

 private:
  Linear key_value_;
  AcrossHeadsNorm key_norm_;
};

class CrossAttention {
 public:
  CrossAttention(const Weights& weights, const HeadsShape& shape, Padded padded = Padded::no);
  /// Adds the attention to each of the contexts to `residual`, in place. Each has its own softmax.
  void add_to(const Tensor& residual, const Tensor& x, std::span<const FixedKeys> contexts) const;

 private:
  Linear query_;
  AcrossHeadsNorm query_norm_;
  Attention attention_;
  Linear out_;
};

}  // namespace weft
