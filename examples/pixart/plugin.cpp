#include <weft/config_checks.h>
#include <weft/plugin.h>

#include "dpm_solver.h"
#include "pipeline.h"

namespace pixart {
namespace {

// Every rank has the whole text, so cross-attention needs no exchange.
weft::CpPlan cp_plan(const weft::Settings& /*config*/) {
  return {.inputs = {{Transformer::kLatents, {}}, {input::kPlaces, {}}},
          .attending = {Transformer::kLatents},
          .output = {}};
}

weft::TpPlan tp_plan(const weft::Settings& settings, int64_t degree) {
  using enum weft::Split;
  const Config config(settings);
  weft::require_a_head_each(degree, config.heads);
  return {{"transformer_blocks.*.attn*.to_out.0", row, config.head_size},
          {"transformer_blocks.*.attn*.to_*", column, config.head_size},
          {"transformer_blocks.*.ff.net.0.proj", column, config.head_size},
          {"transformer_blocks.*.ff.net.2", row, config.head_size}};
}

}  // namespace
}  // namespace pixart

WEFT_PLUGIN("pixart")(weft::Registrar& registrar) {
  registrar.pipeline<pixart::Pipeline>("PixArtSigmaPipeline");
  registrar.scheduler<pixart::DpmSolver>("DPMSolverMultistepScheduler");
  // Older folders have the general class, which diffusers turns into PixArt's as it loads.
  for (const std::string name : {"PixArtTransformer2DModel", "Transformer2DModel"}) {
    registrar.component<pixart::Transformer>(name);
    registrar.cp_planner(name, pixart::cp_plan);
    registrar.tp_planner(name, pixart::tp_plan);
  }
}
