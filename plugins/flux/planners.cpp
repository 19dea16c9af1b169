#include "planners.h"

#include "controlnet.h"
#include "weft/config_checks.h"

namespace weft::flux {

CpPlan cp_plan(const Settings& /*config*/) {
  constexpr TokenAxis kRows{.axis = 0, .dimensions = 2};
  return {.inputs = {{Transformer::kLatents, kRows},
                     {input::kImagePositions, kRows},
                     {input::kText, kRows},
                     {input::kTextPositions, kRows}},
          .attending = {input::kText, Transformer::kLatents},
          .output = kRows};
}

CpPlan controlnet_cp_plan(const Settings& config) {
  CpPlan plan = cp_plan(config);
  const ControlConfig control(config);
  if (!control.reads_pixels()) {
    plan.inputs[input::kControl] = plan.output;
  }
  if (control.modes > 0) {
    plan.inputs[input::kMode] = plan.output;
    plan.attending.emplace_back(input::kMode);
  }
  return plan;
}

TpPlan tp_plan(const Settings& config, int64_t degree) {
  const Config model(config);
  require_a_head_each(degree, model.heads);
  // The MLP is divided in head-sized units too, so that one rule fits both segments of proj_out.
  const int64_t head = model.head_size;
  // Modulations are a quarter of the weights, and are gathered just once a request.
  TpPlan plan = {{"*norm*.linear", Split::gathered}};
  if (model.double_blocks > 0) {
    plan.insert(plan.end(), {{"transformer_blocks.*.attn.to_out.0", Split::row, head},
                             {"transformer_blocks.*.attn.to_add_out", Split::row, head},
                             {"transformer_blocks.*.attn.to_*", Split::column, head},
                             {"transformer_blocks.*.attn.add_*_proj", Split::column, head},
                             {"transformer_blocks.*.ff*.net.0.proj", Split::column, head},
                             {"transformer_blocks.*.ff*.net.2", Split::row, head}});
  }
  if (model.single_blocks > 0) {
    plan.insert(plan.end(), {{"single_transformer_blocks.*.attn.to_*", Split::column, head},
                             {"single_transformer_blocks.*.proj_mlp", Split::column, head},
                             {"single_transformer_blocks.*.proj_out", Split::row, head}});
  }
  return plan;
}

}  // namespace weft::flux
