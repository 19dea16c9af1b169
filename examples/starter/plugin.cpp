#include <weft/plugin.h>

#include "pipeline.h"

namespace {

/// Each rank gets some of the tokens, and their positions.
weft::CpPlan cp_plan(const weft::Settings& /*config*/) {
  return {.inputs = {{"hidden_states", {}}, {"positions", {}}},
          .attending = {"hidden_states"},
          .output = {}};
}

/// Each rank gets some of the heads, and some of the MLP's channels.
weft::TpPlan tp_plan(const weft::Settings& settings, int64_t degree) {
  const model::Config config(settings);
  weft::require_a_head_each(degree, config.heads);
  return {{"blocks.*.to_@(q|k|v)", weft::Split::column, config.head_size},
          {"blocks.*.to_out", weft::Split::row, config.head_size},
          {"blocks.*.ff.net.0.proj", weft::Split::column},
          {"blocks.*.ff.net.2", weft::Split::row}};
}

}  // namespace

WEFT_PLUGIN("starter")(weft::Registrar& registrar) {
  registrar.pipeline<model::Pipeline>("StarterPipeline");
  registrar.component<model::Transformer>("StarterTransformer");
  registrar.cp_planner("StarterTransformer$", cp_plan);
  registrar.tp_planner("StarterTransformer$", tp_plan);
}
