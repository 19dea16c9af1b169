#include "planners.h"

#include "controlnet.h"
#include "weft/config_checks.h"

namespace weft::qwen_image {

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
  plan.inputs[input::kControl] = plan.output;
  return plan;
}

TpPlan tp_plan(const Settings& config, int64_t degree) {
  const Config model(config);
  require_a_head_each(degree, model.heads);
  const int64_t head = model.head_size;
  // Modulations are a third of the weights, and are gathered just once a request.
  return {{"transformer_blocks.*_mod.1", Split::gathered},
          {"transformer_blocks.*.attn.to_out.0", Split::row, head},
          {"transformer_blocks.*.attn.to_add_out", Split::row, head},
          {"transformer_blocks.*.attn.to_*", Split::column, head},
          {"transformer_blocks.*.attn.add_*_proj", Split::column, head},
          {"transformer_blocks.*_mlp.net.0.proj", Split::column, head},
          {"transformer_blocks.*_mlp.net.2", Split::row, head}};
}

}  // namespace weft::qwen_image
