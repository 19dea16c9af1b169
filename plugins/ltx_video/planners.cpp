#include "planners.h"

#include "transformer.h"
#include "weft/config_checks.h"

namespace weft::ltx_video {

// Every rank has the whole text, so cross-attention needs no exchange.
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
  return {{"transformer_blocks.*.attn*.to_out.0", Split::row, head},
          {"transformer_blocks.*.attn*.to_*", Split::column, head},
          {"transformer_blocks.*.attn*.norm_*", Split::column, head},
          {"transformer_blocks.*.ff.net.0.proj", Split::column, head},
          {"transformer_blocks.*.ff.net.2", Split::row, head}};
}

}  // namespace weft::ltx_video
