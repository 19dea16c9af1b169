#include "weft/plugin.h"

#include "autoencoder.h"
#include "pipeline.h"
#include "planners.h"
#include "transformer.h"

WEFT_PLUGIN("ltx_video")(weft::Registrar& registrar) {
  registrar.pipeline<weft::ltx_video::LtxPipeline>("LTXPipeline");
  registrar.pipeline<weft::ltx_video::LtxConditionPipeline>("LTXConditionPipeline");
  registrar.component<weft::ltx_video::LtxTransformer>("LTXVideoTransformer3DModel");
  registrar.component<weft::ltx_video::LtxAutoencoder>("AutoencoderKLLTXVideo");
  registrar.cp_planner("LTXVideo", weft::ltx_video::cp_plan);
  registrar.tp_planner("LTXVideo", weft::ltx_video::tp_plan);
  registrar.cp_planner("AutoencoderKLLTXVideo",
                       [](const weft::Settings& /*config*/) { return weft::plan_of_bands(); });
}
