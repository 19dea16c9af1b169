#pragma once

#include <optional>
#include <string>

#include "weft/tensor.h"

namespace weft {

/// What a layer will ask of its attention. It is known before any weight is read.
struct AttentionKind {
  int64_t head_size = 0;
  bool causal = false;
  bool biased = false;
  bool cross = false;   // the keys are not the queries' own tokens
  bool padded = false;  // the keys may end in copies of one key
};

struct AttentionInputs {
  Tensor query;  // [queries, heads, head size], with any strides but the last
  Tensor key;    // [keys, heads, head size]
  Tensor value;  // [keys, heads, head size]
  double scale = 1;
  bool causal = false;
  Tensor bias = {};     // [heads, queries, keys], added to the scaled scores
  int64_t padding = 0;  // a hint: this many of the last keys are alike, and so are their values
};

class AttentionBackend {
 public:
  virtual ~AttentionBackend() = default;
  /// Why the backend cannot serve this kind of attention there; nothing if it can.
  virtual std::optional<std::string> objection(const AttentionKind& kind,
                                               Placement placement) const = 0;
  /// Returns [queries, heads, head size], contiguous. No size is zero.
  virtual Tensor attend(const AttentionInputs& inputs) const = 0;
};

/// The tokens that attend to one another in one pass of a transformer. The host makes it, and
/// knows where they all are.
class Sequence {
 public:
  virtual ~Sequence() = default;
  /// qkv: [tokens, 3, heads, head size]. Returns [tokens, heads, head size].
  virtual Tensor attend(const AttentionBackend& backend, const Tensor& qkv, double scale) const = 0;
};

}  // namespace weft
