#include "weft/plugin.h"

#include "image_to_video.h"
#include "names.h"
#include "padded_text_attention.h"
#include "planners.h"
#include "vace.h"
#include "vace_transformer.h"

WEFT_PLUGIN("wan")(weft::Registrar& registrar) {
  using namespace weft::wan;
  registrar.pipeline<WanPipeline>("WanPipeline");
  registrar.pipeline<ImageToVideoPipeline>(ImageToVideoPipeline::kName);
  registrar.pipeline<VacePipeline>("WanVACEPipeline");
  registrar.component<WanTransformer>("WanTransformer3DModel");
  registrar.component<VaceTransformer>("WanVACETransformer3DModel");
  registrar.cp_planner("WanTransformer3D", cp_plan);
  registrar.tp_planner("WanTransformer3D", tp_plan);
  registrar.cp_planner("WanVACETransformer3D", vace_cp_plan);
  registrar.tp_planner("WanVACETransformer3D", vace_tp_plan);
  registrar.attention_backend<PaddedTextAttention>("wan_padded_text", /*preference=*/30);
  registrar.name_table("WanTransformer3D", name_table);
  registrar.name_table("WanVACETransformer3D", name_table);
}
