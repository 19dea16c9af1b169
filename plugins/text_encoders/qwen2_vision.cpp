#include "qwen2_vision.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include "activations.h"
#include "weft/config_checks.h"
#include "weft/patches.h"
#include "weft/positions.h"

namespace weft::text {
namespace {

constexpr double kNormEps = 1e-6;
constexpr double kRotaryTheta = 10000;

/// The indices of each window's tokens. Windows of one size follow one another.
std::vector<Tensor> windows_of(int64_t rows, int64_t columns, int64_t side) {
  std::vector<Tensor> windows;
  for (const Tensor& band : at::arange(rows * columns).view({rows, columns}).split(side, 0)) {
    for (const Tensor& window : band.split(side, 1)) {
      windows.push_back(window.flatten());
    }
  }
  std::ranges::stable_sort(windows, {}, &Tensor::numel);
  return windows;
}

}  // namespace

Qwen2Vision::Config::Config(const Settings& config)
    : patch(config.dimension("patch_size", 14)),
      frames(config.dimension("temporal_patch_size", 2)),
      merge(config.dimension("spatial_merge_size", 2)),
      window(config.integer("window_size", 112, {patch * merge, 1 << 24}) / (patch * merge)),
      width(config.dimension("hidden_size", 3584)),
      mlp_width(config.dimension("intermediate_size", 3420)),
      head_size(width / config.dimension("num_heads", 16)),
      blocks(read_depth(config, "depth", 32)),
      unwindowed(config.get<std::vector<int64_t>>("fullatt_block_indexes", {7, 15, 23, 31})),
      activation(read_activation(config, "hidden_act", "silu")) {
  if (width % (4 * config.dimension("num_heads", 16)) != 0) {
    throw config.error("num_heads", "expected heads whose size is a multiple of 4");
  }
}

Qwen2Vision::Block::Block(const Weights& weights, const Config& config)
    : attention_norm_(weights / "norm1", config.width, kNormEps),
      qkv_(weights / "attn.qkv", config.width, 3 * config.width),
      rotary_(weights),
      attention_(weights, {config.head_size}),
      attention_out_(weights / "attn.proj", config.width, config.width),
      mlp_norm_(weights / "norm2", config.width, kNormEps),
      mlp_(weights / "mlp", config.width, config.mlp_width, config.activation, Bias::yes) {}

void Qwen2Vision::Block::update(const Tensor& x, const Tensor& rotation,
                                std::span<const int64_t> windows) const {
  const auto qkv = qkv_(attention_norm_(x)).chunk(3, 1);
  attention_out_.add_to(x, {attention_.in_windows(rotary_(qkv[0], rotation),
                                                  rotary_(qkv[1], rotation), qkv[2], windows)});
  mlp_.add_to(x, mlp_norm_(x));
}

Qwen2Vision::Qwen2Vision(const Settings& config, const Weights& weights, int64_t text_width)
    : config_(config),
      patches_in_(Linear::from_kernel(weights / "patch_embed.proj",
                                      {3, config_.frames, config_.patch, config_.patch},
                                      config_.width, Bias::no)),
      blocks_((weights / "blocks").stack<Block>(config_.blocks, config_)),
      merger_norm_(weights / "merger.ln_q", config_.width, kNormEps),
      merger_in_(weights / "merger.mlp.0", config_.width * config_.merge * config_.merge,
                 config_.width * config_.merge * config_.merge),
      merger_out_(weights / "merger.mlp.2", config_.width * config_.merge * config_.merge,
                  text_width) {}

Tensor Qwen2Vision::operator()(const Tensor& pixels) const {
  const int64_t merge = config_.merge;
  const TokenGrid patches =
      TokenGrid::of_picture({pixels.size(3), pixels.size(2)}, config_.patch, config_.patch);
  const TokenGrid tokens = TokenGrid::of_picture({patches.columns, patches.rows}, merge, merge);
  const std::vector<Tensor> windows = windows_of(tokens.rows, tokens.columns, config_.window);
  std::vector<int64_t> lengths(windows.size());
  std::ranges::transform(windows, lengths.begin(),
                         [&](const Tensor& each) { return each.numel() * merge * merge; });
  const Tensor token_order = at::cat(windows);
  const Tensor order =
      tokens.pack(at::arange(patches.tokens())).index_select(0, token_order).flatten();

  const at::Device device = pixels.device();
  const Tensor rotation =
      rotary_table(patches.positions().slice(1, 1).index_select(0, order),
                   std::array{config_.head_size / 2, config_.head_size / 2}, kRotaryTheta)
          .to(device);
  const Tensor repeated = pixels.unsqueeze(2).expand({-1, -1, config_.frames, -1, -1});
  const Tensor x = patches_in_(patches.pack(repeated).index_select(0, order.to(device)));
  const std::vector<int64_t> whole = {patches.tokens()};
  for (int64_t index = 0; index < config_.blocks; ++index) {
    blocks_[index].update(x, rotation,
                          std::ranges::contains(config_.unwindowed, index) ? whole : lengths);
  }

  const Tensor merged =
      merger_out_(merger_in_(merger_norm_(x).view({tokens.tokens(), -1}), Activation::gelu));
  return merged.index_select(0, token_order.argsort().to(device))
      .view({tokens.rows, tokens.columns, -1});
}

}  // namespace weft::text
