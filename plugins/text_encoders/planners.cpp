#include "planners.h"

#include "clip.h"
#include "qwen2.h"
#include "t5.h"
#include "weft/config_checks.h"

namespace weft::text {
namespace {

TpPlan plan_for(const T5Encoder::Config& model, int64_t degree) {
  require_a_head_each(degree, model.heads);
  return {{"@(shared|encoder.embed_tokens)", Split::row},
          {"*.SelfAttention.[qkv]", Split::column, model.head_size},
          {"*.SelfAttention.relative_attention_bias", Split::column},
          {"*.SelfAttention.o", Split::row, model.head_size},
          {"*.DenseReluDense.wi*", Split::column},
          {"*.DenseReluDense.wo", Split::row}};
}

TpPlan plan_for(const ClipConfig& model, int64_t degree) {
  require_a_head_each(degree, model.heads);
  const int64_t head = model.width / model.heads;
  return {{"*.self_attn.[qkv]_proj", Split::column, head},
          {"*.self_attn.out_proj", Split::row, head},
          {"*.mlp.fc1", Split::column},
          {"*.mlp.fc2", Split::row}};
}

}  // namespace

TpPlan clip_tp_plan(const Settings& config, int64_t degree) {
  TpPlan plan = plan_for(ClipConfig(config, ClipConfig::Tower::text), degree);
  plan.insert(plan.begin(), {"*embeddings.token_embedding", Split::row});
  return plan;
}

TpPlan clip_vision_tp_plan(const Settings& config, int64_t degree) {
  return plan_for(ClipConfig(config, ClipConfig::Tower::vision), degree);
}

TpPlan t5_tp_plan(const Settings& config, int64_t degree) {
  return plan_for({config, T5Encoder::Variant{}}, degree);
}

TpPlan umt5_tp_plan(const Settings& config, int64_t degree) {
  return plan_for({config, Umt5Encoder::variant()}, degree);
}

TpPlan qwen2_tp_plan(const Settings& config, int64_t degree) {
  const Qwen2Encoder::Config model(text_config(config));
  require_a_head_each(degree, model.heads);
  return {{"*.embed_tokens", Split::row},
          {"*.self_attn.[qkv]_proj", Split::column, model.head_size, model.key_heads},
          {"*.self_attn.o_proj", Split::row, model.head_size, model.key_heads},
          {"*.mlp.@(gate|up)_proj", Split::column},
          {"*.mlp.down_proj", Split::row}};
}

}  // namespace weft::text
