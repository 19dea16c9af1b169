#include "weft/plugin.h"

#include "controlnet.h"
#include "fill.h"
#include "kontext.h"
#include "names.h"
#include "pipeline.h"
#include "planners.h"
#include "transformer.h"

WEFT_PLUGIN("flux")(weft::Registrar& registrar) {
  using namespace weft::flux;
  for (const auto& [name, kinds] : siblings()) {
    registrar.pipeline<FluxPipeline>(name, kinds);
  }
  registrar.pipeline<FillPipeline>("FluxFillPipeline");
  registrar.pipeline<KontextPipeline>("FluxKontextPipeline");
  registrar.component<FluxTransformer>("FluxTransformer2DModel");
  registrar.component<FluxControlNet>("FluxControlNetModel");
  registrar.cp_planner("Flux", cp_plan);
  registrar.cp_planner("FluxControlNet", controlnet_cp_plan);
  registrar.tp_planner("Flux", tp_plan);
  registrar.name_table("Flux", name_table);
}
