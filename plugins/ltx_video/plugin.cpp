#include "weft/plugin.h"

#include "autoencoder.h"
#include "conditions.h"
#include "names.h"
#include "planners.h"
#include "transformer.h"
#include "upsample_pipeline.h"
#include "upsampler.h"

WEFT_PLUGIN("ltx_video")(weft::Registrar& registrar) {
  using namespace weft::ltx_video;
  registrar.pipeline<LtxPipeline>("LTXPipeline");
  registrar.pipeline<ImageToVideoPipeline>(ImageToVideoPipeline::kName);
  registrar.pipeline<ConditionPipeline>(ConditionPipeline::kName);
  registrar.pipeline<UpsamplePipeline>("LTXLatentUpsamplePipeline");
  registrar.component<LatentUpsampler>("LTXLatentUpsamplerModel");
  registrar.component<LtxTransformer>("LTXVideoTransformer3DModel");
  registrar.component<LtxAutoencoder>("AutoencoderKLLTXVideo");
  registrar.cp_planner("LTXVideo", cp_plan);
  registrar.tp_planner("LTXVideo", tp_plan);
  registrar.cp_planner("AutoencoderKLLTXVideo",
                       [](const weft::Settings& /*config*/) { return weft::plan_of_bands(); });
  registrar.name_table("LTXVideo", transformer_names);
  registrar.name_table("AutoencoderKLLTXVideo", autoencoder_names);
}
