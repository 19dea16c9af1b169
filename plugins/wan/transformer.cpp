#include "transformer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/silu.h>

#include "weft/positions.h"

namespace weft::wan {
namespace {

constexpr double kPictureNormEps = 1e-5;

Tensor rotation_of(const Tensor& positions, int64_t head_size) {
  constexpr double kTheta = 10000;
  const int64_t spatial = 2 * (head_size / 6);
  return rotary_table(positions, std::array{head_size - 2 * spatial, spatial, spatial}, kTheta);
}

}  // namespace

PictureEmbedder::PictureEmbedder(const Weights& weights, const Config& config)
    : positions_(
          config.picture_tokens > 0
              ? weights.parameter("pos_embed", {1, config.picture_tokens, config.picture_width})
              : Tensor()),
      norm_in_(weights / "norm1", config.picture_width, kPictureNormEps),
      in_(weights / "ff.net.0.proj", config.picture_width, config.picture_width),
      out_(weights / "ff.net.2", config.picture_width, config.width),
      norm_out_(weights / "norm2", config.width, kPictureNormEps) {}

Tensor PictureEmbedder::operator()(const Tensor& tokens) const {
  const Tensor x = norm_in_(positions_.defined() ? tokens + positions_[0] : tokens);
  return norm_out_(out_(in_(x, Activation::gelu)));
}

WanTransformer::BoundPass::BoundPass(const WanTransformer& model, const NamedTensors& conditioning,
                                     const Tensor& timesteps, const Sequence& sequence)
    : model_(&model),
      layout_{&sequence, rotation_of(conditioning.at(input::kPositions), model.config_.head_size)} {
  const Tensor& padding = conditioning.at(input::kTextPadding);
  const Tensor time =
      model.time_in_(sinusoids(layout_.runs.timesteps(timesteps), model.config_.time_sinusoids));
  inputs_ = {.time = model.time_to_modulations_(at::silu(time)).unflatten(1, {6, -1}),
             .text = model.text_in_(join_rows(conditioning.at(input::kText), padding)),
             .padding = padding.size(0),
             .picture = model.picture_in_
                            ? (*model.picture_in_)(conditioning.at(input::kPicture).type_as(time))
                            : Tensor()};
  prepared_ = prepare(model.blocks_);
  final_modulations_ = model.final_modulation_ + time.unsqueeze(1);
}

std::vector<Block::Prepared> WanTransformer::BoundPass::prepare(
    const std::vector<Block>& blocks) const {
  std::vector<Block::Prepared> prepared(blocks.size());
  std::ranges::transform(blocks, prepared.begin(),
                         [&](const Block& block) { return block.prepare(inputs_); });
  return prepared;
}

Tokens WanTransformer::BoundPass::embed(const Tensor& latents, int64_t step) const {
  return {.main = model_->video_in_(latents), .step = step};
}

void WanTransformer::BoundPass::block(int64_t index, Tokens& tokens) const {
  model_->blocks_[index](tokens, prepared_[index], layout_);
}

Tensor WanTransformer::BoundPass::head(const Tokens& tokens) const {
  const Config& config = model_->config_;
  const Modulations modulations(tokens.of_step(final_modulations_, layout_.runs), 0, layout_.runs);
  const Tensor patches = model_->video_out_(model_->final_norm_(tokens.main, modulations));
  // A token comes in as [channels, patch], and goes out as [patch, channels].
  return patches.unflatten(1, {config.patch * config.patch, config.out_channels}).mT().flatten(1);
}

WanTransformer::WanTransformer(const Settings& config, const Weights& weights)
    : config_(config),
      video_in_(Linear::from_kernel(weights / "patch_embedding",
                                    {config_.channels, 1, config_.patch, config_.patch},
                                    config_.width)),
      text_in_(weights / "condition_embedder.text_embedder", config_.text_width, config_.width,
               Activation::gelu_tanh),
      time_in_(weights / "condition_embedder.time_embedder", config_.time_sinusoids, config_.width),
      time_to_modulations_(weights / "condition_embedder.time_proj", config_.width,
                           6 * config_.width),
      blocks_((weights / "blocks").stack<Block>(config_.blocks, config_)),
      final_modulation_(weights.parameter("scale_shift_table", {1, 2, config_.width})),
      final_norm_(weights, config_.eps),
      video_out_(weights / "proj_out", config_.width,
                 config_.out_channels * config_.patch * config_.patch) {
  if (config_.picture_width > 0) {
    picture_in_.emplace(weights / "condition_embedder.image_embedder", config_);
  }
}

}  // namespace weft::wan
