#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "weft/attention_backend.h"
#include "weft/tensor.h"

namespace weft {

/// A part of a model that has a folder of its own. It holds weights, and no request's state.
class Component {
 public:
  virtual ~Component() = default;
};

struct TokenIds {
  std::vector<int64_t> ids;  // with the start, end and padding tokens
  int64_t dropped = 0;       // how many of the text's tokens did not fit
};

class Tokenizer {
 public:
  virtual ~Tokenizer() = default;
  /// Cuts or pads UTF-8 text to exactly `length` ids.
  virtual TokenIds encode(std::string_view text, int64_t length) const = 0;
};

struct EncodedText {
  Tensor tokens;       // [tokens, width]
  Tensor pooled = {};  // [1, width], from encoders that pool
};

class TextEncoder : public Component {
 public:
  virtual EncodedText encode(std::span<const int64_t> ids) const = 0;
};

class Autoencoder : public Component {
 public:
  /// Latents as the transformer knows them, to a picture in -1..1.
  virtual Tensor decode(const Tensor& latents) const = 0;
};

/// What flows from block to block. A block may change the tensors in place.
struct Tokens {
  Tensor main;
  Tensor context = {};
  int64_t step = 0;
};

/// A transformer bound to one branch of one request, with all that does not depend on the latents
/// already computed. The host owns the loops over steps and blocks.
class Pass {
 public:
  virtual ~Pass() = default;
  virtual Tokens embed(const Tensor& latents, int64_t step) const = 0;
  virtual void block(int64_t index, Tokens& tokens) const = 0;
  virtual Tensor head(const Tokens& tokens) const = 0;
};

class Transformer : public Component {
 public:
  /// What a CP plan calls the latents that Pass::embed takes.
  static constexpr const char* kLatents = "hidden_states";

  virtual int64_t block_count() const = 0;
  /// timesteps: [steps]. The transformer and `sequence` outlive the pass.
  virtual std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                        const Sequence& sequence) const = 0;
};

}  // namespace weft
