#include "qwen2.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "activations.h"
#include "weft/patches.h"
#include "weft/positions.h"

namespace weft::text {
namespace {

/// Published checkpoints lack the inner name, which transformers 5 may save.
Weights language_model(const Weights& weights) {
  const Weights inner = weights / "model.language_model";
  return inner.exists() ? inner : weights / "model";
}

double read_theta(const Settings& config) {
  double theta = config.get("rope_theta", 1e6);
  for (const char* key : {"rope_parameters", "rope_scaling"}) {
    const Settings rope = config.table(key);
    const auto kind = rope.get("rope_type", rope.get<std::string>("type", "default"));
    if (kind != "default" && kind != "mrope") {
      throw config.error(key, "only unscaled positions are supported, found " + kind);
    }
    theta = rope.get("rope_theta", theta);
  }
  if (theta <= 0) {
    throw config.error("rope_theta", concat("expected a positive number, found ", theta));
  }
  return theta;
}

void refuse_windows(const Settings& config, int64_t blocks) {
  if (const auto kinds = config.find<std::vector<std::string>>("layer_types")) {
    if (std::ranges::count(*kinds, "full_attention") != std::ssize(*kinds)) {
      throw config.error("layer_types", "only full_attention is supported");
    }
  } else if (config.get("use_sliding_window", false) &&
             config.get<int64_t>("max_window_layers", 80) < blocks) {
    throw config.error("use_sliding_window", "sliding windows are not supported");
  }
}

std::vector<int64_t> read_sections(const Settings& config) {
  using Counts = std::vector<int64_t>;
  return config.table("rope_parameters")
      .get("mrope_section",
           config.table("rope_scaling").get<Counts>("mrope_section", {16, 24, 24}));
}

}  // namespace

Settings text_config(const Settings& config) {
  const Settings nested = config.table("text_config");
  return nested.find<int64_t>("hidden_size") ? nested : config;  // older configs are flat
}

Qwen2Encoder::Config::Config(const Settings& config)
    : vocabulary(config.dimension("vocab_size", 152064)),
      width(config.dimension("hidden_size", 8192)),
      mlp_width(config.dimension("intermediate_size", 29568)),
      heads(config.dimension("num_attention_heads", 64)),
      key_heads(config.dimension("num_key_value_heads", 8)),
      head_size(width / heads),
      blocks(config.integer("num_hidden_layers", 80, {0, 1000})),
      eps(config.get("rms_norm_eps", 1e-5)),
      theta(read_theta(config)),
      sections(read_sections(config)),
      activation(read_activation(config, "hidden_act", "silu")) {
  if (width % (2 * heads) != 0) {
    throw config.error("num_attention_heads", concat(heads, " does not divide hidden_size ", width,
                                                     " into heads of an even size"));
  }
  if (heads % key_heads != 0) {
    throw config.error("num_key_value_heads",
                       concat(key_heads, " does not divide num_attention_heads ", heads));
  }
  refuse_windows(config, blocks);
}

Qwen2Encoder::Block::Block(const Weights& weights, const Config& config)
    : attention_norm_(weights / "input_layernorm", config.width, config.eps),
      query_(weights / "self_attn.q_proj", config.width, config.width),
      key_value_(Linear::fused(weights / "self_attn", {"k_proj", "v_proj"}, config.width,
                               config.key_heads * config.head_size)),
      rotary_(weights),
      attention_(weights, {.head_size = config.head_size, .causal = true}),
      attention_out_(weights / "self_attn.o_proj", config.width, config.width, Bias::no),
      mlp_norm_(weights / "post_attention_layernorm", config.width, config.eps),
      mlp_(weights / "mlp", config.width, config.mlp_width, config.activation, Bias::no) {}

void Qwen2Encoder::Block::update(const Tensor& x, const Tensor& rotation) const {
  const Tensor normed = attention_norm_(x);
  const Tensor query = rotary_(query_(normed), rotation);
  const auto key_value = key_value_(normed).chunk(2, 1);
  const Tensor key = rotary_(key_value[0], rotation);
  attention_out_.add_to(x, {attention_(query, key, key_value[1])});

  mlp_.add_to(x, mlp_norm_(x));
}

Qwen2Encoder::Qwen2Encoder(const Settings& config, const Weights& weights)
    : config_(text_config(config)),
      tokens_(language_model(weights) / "embed_tokens", config_.vocabulary, config_.width),
      blocks_((language_model(weights) / "layers").stack<Block>(config_.blocks, config_)),
      final_norm_(language_model(weights) / "norm", config_.width, config_.eps) {
  (weights / "lm_head").leave_unused();
  const Weights tower =
      (weights / "model.visual").exists() ? weights / "model.visual" : weights / "visual";
  if (!(weights / "visual").wanted()) {
    tower.leave_unused();
    return;
  }
  const std::vector<int64_t>& sections = config_.sections;
  if (sections.size() != 3 || std::ranges::min(sections) < 0 ||
      2 * std::reduce(sections.begin(), sections.end()) != config_.head_size) {
    throw config.error("mrope_section",
                       concat("expected three numbers that add up to ", config_.head_size / 2));
  }
  vision_.emplace(config.table("vision_config"), tower, config_.width);
}

Tensor Qwen2Encoder::rotation_of(const Tensor& positions) const {
  const auto along = [&](int64_t axis) {
    return rotary_table(positions.narrow(1, axis, 1), {&config_.head_size, 1}, config_.theta);
  };
  Tensor table = along(0);
  for (int64_t axis = 1, first = 0; vision_ && axis < 3; ++axis) {  // words are alike on all axes
    first += 2 * config_.sections[axis - 1];
    table.slice(1, first).copy_(along(axis).slice(1, first));
  }
  return table;
}

Tensor Qwen2Encoder::read(std::span<const int64_t> ids, std::span<const Insert> inserts,
                          bool on_grid) const {
  const Tensor words = tokens_(at::tensor(at::IntArrayRef(ids.data(), ids.size())));
  std::vector<Tensor> parts;
  std::vector<Tensor> positions;
  int64_t next_position = 0;
  const auto add_in_line = [&](const Tensor& tokens) {
    parts.push_back(tokens);
    positions.push_back(
        (at::arange(tokens.size(0), at::kFloat) + next_position).unsqueeze(1).expand({-1, 3}));
    next_position += tokens.size(0);
  };

  int64_t next_word = 0;
  for (const auto& [index, picture] : inserts) {
    add_in_line(words.slice(0, std::exchange(next_word, index + 1), index));
    if (!on_grid) {
      add_in_line(picture.flatten(0, 1));
      continue;
    }
    parts.push_back(picture.flatten(0, 1));
    positions.push_back(TokenGrid{1, picture.size(0), picture.size(1)}.positions() + next_position);
    next_position += std::max(picture.size(0), picture.size(1));
  }
  add_in_line(words.slice(0, next_word));

  const Tensor x = at::cat(parts);
  const Tensor rotation = rotation_of(at::cat(positions)).to(x.device());
  for (const Block& block : blocks_) {
    block.update(x, rotation);
  }
  return final_norm_(x);
}

}  // namespace weft::text
