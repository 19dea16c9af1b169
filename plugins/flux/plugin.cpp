#include "weft/plugin.h"

#include "pipeline.h"
#include "planners.h"
#include "transformer.h"

WEFT_PLUGIN("flux")(weft::Registrar& registrar) {
  registrar.pipeline<weft::flux::FluxPipeline>("FluxPipeline");
  registrar.component<weft::flux::FluxTransformer>("FluxTransformer2DModel");
  registrar.cp_planner("Flux", weft::flux::cp_plan);
  registrar.tp_planner("Flux", weft::flux::tp_plan);
}
