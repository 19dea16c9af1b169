#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/range.h"
#include "weft/tensor.h"
#include "weft/token_runs.h"

namespace weft {

/// What a layer will ask of its attention. It is known before any weight is read.
struct AttentionKind {
  int64_t head_size = 0;
  bool causal = false;
  bool biased = false;
  bool cross = false;     // the keys are not the queries' own tokens
  bool padded = false;    // the keys may end in copies of one key
  bool recorded = false;  // it will be replayed, so it must move nothing to or from the host
};

struct AttentionInputs {
  Tensor query;  // [queries, heads, head size], with any strides but the last
  Tensor key;    // [keys, heads, head size]
  Tensor value;  // [keys, heads, head size]
  double scale = 1;
  bool causal = false;
  Tensor bias = {};     // [heads, queries, keys], added to the scaled scores
  int64_t padding = 0;  // a hint: this many of the last keys are alike, and so are their values
  // Where a transformer's context tokens lie, such as its text. The others keep their order.
  std::vector<Range> context_queries = {};
  std::vector<Range> context_keys = {};
};

/// Attention to some of the keys, which can be merged with attention to the others.
struct PartialAttention {
  Tensor values;    // as AttentionBackend::attend returns them
  Tensor log_sums;  // float32 [queries, heads]: the natural log of each softmax's denominator
};

/// Lossy ways to do less. None goes with a causal mask or a bias.
struct Shortcuts {
  /// float32 [heads, head size]. With it, the products are in 8 bits, and queries meet the keys
  /// less this. That shifts the log sums.
  Tensor key_centers = {};
  /// bool [heads, query blocks, key blocks]: the pairs that meet. Last blocks may be short.
  Tensor kept = {};
};

/// The shortcuts that a backend's kernel has.
struct OfferedShortcuts {
  bool eight_bits = false;
  int64_t query_block = 0;  // zero if it cannot leave blocks out
  int64_t key_block = 0;
};

class AttentionBackend {
 public:
  virtual ~AttentionBackend() = default;
  /// Why the backend cannot serve this kind of attention there; nothing if it can.
  virtual std::optional<std::string> objection(const AttentionKind& kind,
                                               Placement placement) const = 0;
  /// Returns [queries, heads, head size], contiguous. No size is zero.
  virtual Tensor attend(const AttentionInputs& inputs) const = 0;
  /// With this, a ring attends to each rank's keys as they pass. Without, it collects them all.
  virtual std::optional<PartialAttention> attend_partly(const AttentionInputs& /*inputs*/) const {
    return std::nullopt;
  }
  /// Attention within each window of consecutive tokens, as in a vision tower. By default, windows
  /// of equal length that follow one another run as more heads of one attend().
  virtual Tensor attend_in_windows(const AttentionInputs& inputs,
                                   std::span<const int64_t> lengths) const;

  virtual OfferedShortcuts shortcuts(const AttentionKind& /*kind*/, Placement /*placement*/) const {
    return {};
  }
  /// Called only with shortcuts that it offers.
  virtual PartialAttention attend_cheaply(const AttentionInputs& /*inputs*/,
                                          const Shortcuts& /*shortcuts*/) const {
    throw std::logic_error("this attention backend has no shortcuts");
  }
};

/// For a backend that works through another: the one that `auto` would otherwise choose.
struct ExactAttention {
  std::shared_ptr<const AttentionBackend> backend;
  OfferedShortcuts offers = {};  // for that layer
};

/// Computes the q, k and v of the tokens from `first` up to `last`.
using Projection = std::function<Tensor(int64_t first, int64_t last)>;

/// The tokens that attend to one another in one pass of a transformer. The host makes it, and
/// knows where they all are.
class Sequence {
 public:
  virtual ~Sequence() = default;
  /// qkv: [tokens, 3, heads, head size], main tokens last. Returns [tokens, heads, head size].
  virtual Tensor attend(const AttentionBackend& backend, const Tensor& qkv, double scale) const = 0;
  /// The same, but the host may ask for the tokens in pieces, and send one while the next is made.
  virtual Tensor project_and_attend(const AttentionBackend& backend, int64_t tokens,
                                    const Projection& qkv, double scale) const {
    return attend(backend, qkv(0, tokens), scale);
  }
  /// Which of the main tokens share a timestep.
  virtual TokenRuns runs() const { return TokenRuns(); }
};

}  // namespace weft
