#include "planners.h"

#include "vace_transformer.h"
#include "weft/config_checks.h"

namespace weft::wan {

// Every rank has the whole text and picture, so cross-attention needs no exchange.
CpPlan cp_plan(const Settings& /*config*/) {
  constexpr TokenAxis kRows{.axis = 0, .dimensions = 2};
  return {.inputs = {{Transformer::kLatents, kRows}, {input::kPositions, kRows}},
          .attending = {Transformer::kLatents},
          .output = kRows};
}

TpPlan tp_plan(const Settings& config, int64_t degree) {
  const Config model(config);
  require_a_head_each(degree, model.heads);
  const int64_t head = model.head_size;
  const int64_t mlp_unit = std::min(head, model.mlp_width / degree);
  return {{"blocks.*.attn*.to_out.0", Split::row, head},
          {"blocks.*.attn*.@(to|add)_*", Split::column, head},
          {"blocks.*.attn*.norm_*", Split::column, head},
          {"blocks.*.ffn.net.0.proj", Split::column, mlp_unit},
          {"blocks.*.ffn.net.2", Split::row, mlp_unit}};
}

// A rank's control tokens are those of its latents, so hints stay where they are made.
CpPlan vace_cp_plan(const Settings& config) {
  CpPlan plan = cp_plan(config);
  plan.inputs.insert({{input::kControl, plan.output}, {input::kControlled, plan.output}});
  return plan;
}

TpPlan vace_tp_plan(const Settings& config, int64_t degree) {
  TpPlan plan = tp_plan(config, degree);
  for (TpRule& rule : plan) {
    rule.pattern.insert(0, "?(vace_)");
  }
  return plan;
}

}  // namespace weft::wan
