#include "clip.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

namespace weft::text {
namespace {

/// Published checkpoints have this prefix; those that transformers 5 saves may not.
Weights within(const Weights& weights, const char* prefix) {
  return (weights / prefix).exists() ? weights / prefix : weights;
}

Weights text_model(const Weights& weights) { return within(weights, "text_model"); }
Weights vision_model(const Weights& weights) { return within(weights, "vision_model"); }

TokenGrid read_patches(const Settings& config) {
  const int64_t side = config.dimension("image_size", 224);
  const int64_t patch = config.dimension("patch_size", 32);
  if (side % patch != 0) {
    throw config.error("patch_size", concat(patch, " does not divide image_size ", side));
  }
  return TokenGrid::of_picture({side, side}, patch, patch);
}

}  // namespace

ClipTextEncoder::ClipTextEncoder(const Settings& config, const Weights& weights)
    : config_(config, ClipConfig::Tower::text),
      end_token_(config.get<int64_t>("eos_token_id", 49407)),
      tokens_(text_model(weights) / "embeddings.token_embedding",
              config.dimension("vocab_size", 49408), config_.width),
      positions_(text_model(weights) / "embeddings.position_embedding",
                 config.dimension("max_position_embeddings", 77), config_.width),
      blocks_((text_model(weights) / "encoder.layers").stack<ClipBlock>(config_.blocks, config_)),
      final_norm_(text_model(weights) / "final_layer_norm", config_.width, config_.eps) {
  (text_model(weights) / "embeddings.position_ids").leave_unused();
}

EncodedText ClipTextEncoder::encode(std::span<const int64_t> ids) const {
  const Tensor x = tokens_(at::tensor(at::IntArrayRef(ids.data(), ids.size()))) +
                   positions_(at::arange(std::ssize(ids)));
  for (const ClipBlock& block : blocks_) {
    block.update(x);
  }
  const Tensor tokens = final_norm_(x);

  // Old configs name 2 as the end token by mistake. The real one is the highest id.
  const auto end =
      end_token_ == 2 ? std::ranges::max_element(ids) : std::ranges::find(ids, end_token_);
  return {tokens, tokens.narrow(0, end == ids.end() ? 0 : end - ids.begin(), 1)};
}

ClipPictureEncoder::ClipPictureEncoder(const Settings& config, const Weights& weights)
    : config_(config, ClipConfig::Tower::vision),
      grid_(read_patches(config)),
      patches_in_(Linear::from_kernel(vision_model(weights) / "embeddings.patch_embedding",
                                      {3, grid_.patch, grid_.patch}, config_.width, Bias::no)),
      class_token_(vision_model(weights).parameter("embeddings.class_embedding", {config_.width})),
      positions_(vision_model(weights).parameter("embeddings.position_embedding.weight",
                                                 {1 + grid_.tokens(), config_.width})),
      first_norm_(vision_model(weights) / "pre_layrnorm", config_.width, config_.eps),  // spelt so
      blocks_((vision_model(weights) / "encoder.layers")
                  .stack<ClipBlock>(config.dimension("num_hidden_layers", 12) - 1, config_)) {
  (vision_model(weights) / "encoder.layers" / std::ssize(blocks_)).leave_unused();
  (vision_model(weights) / "embeddings.position_ids").leave_unused();
  (vision_model(weights) / "post_layernorm").leave_unused();
  (weights / "visual_projection").leave_unused();
}

Tensor ClipPictureEncoder::see(const Tensor& pixels) const {
  Tensor x = first_norm_(at::cat({class_token_.unsqueeze(0), patches_in_(grid_.pack(pixels))}) +
                         positions_);
  for (const ClipBlock& block : blocks_) {
    block.update(x);
  }
  return x;
}

}  // namespace weft::text
