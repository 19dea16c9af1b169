#pragma once

#include <memory>
#include <optional>

#include "weft/weights.h"

namespace weft {

/// Where the tokens of a pass are.
struct TokenLayout {
  const Sequence* sequence;
  Tensor rotation;  // a row for each of this rank's tokens; see rotary_table()
  TokenRuns runs = sequence->runs();
};

/// The one doorway to attention. It infers the number of heads from the width that it is given.
class Attention {
 public:
  /// The default scale is 1 / sqrt(head size).
  Attention(const Weights& weights, AttentionKind kind, std::optional<double> scale = {});

  /// Self-attention in a transformer. qkv: [tokens, 3 * width]. Returns [tokens, width].
  Tensor operator()(const Tensor& qkv, const Sequence& sequence) const;
  /// The same, with the projections left to be made when the host asks for them.
  Tensor operator()(const Projection& qkv, int64_t tokens, const Sequence& sequence) const;
  Tensor operator()(const Projection& qkv, const TokenLayout& layout) const {
    return (*this)(qkv, layout.rotation.size(0), *layout.sequence);
  }
  /// Self-attention among just these tokens, as in an encoder. bias: [heads, tokens, tokens].
  Tensor operator()(const Tensor& qkv, const Tensor& bias = {}) const;
  /// Attention to other keys and values, each [tokens, width]. They may have fewer heads, which
  /// groups of queries share. padding: see AttentionInputs.
  Tensor operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                    int64_t padding = 0) const;
  /// Attention within each window of consecutive tokens.
  Tensor in_windows(const Tensor& query, const Tensor& key, const Tensor& value,
                    std::span<const int64_t> lengths) const;

 private:
  AttentionInputs by_head(const Tensor& query, const Tensor& key, const Tensor& value) const;

  std::shared_ptr<const AttentionBackend> backend_;
  AttentionKind kind_;
  double scale_;
};

/// [tokens, 3 * width] as [tokens, 3, heads, head size], without a copy.
Tensor split_heads(const Tensor& qkv, int64_t head_size);

}  // namespace weft
