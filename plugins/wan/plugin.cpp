#include "weft/plugin.h"

#include "padded_text_attention.h"
#include "pipeline.h"
#include "planners.h"
#include "transformer.h"

WEFT_PLUGIN("wan")(weft::Registrar& registrar) {
  registrar.pipeline<weft::wan::WanPipeline>("WanPipeline");
  registrar.component<weft::wan::WanTransformer>("WanTransformer3DModel");
  registrar.cp_planner("WanTransformer3D", weft::wan::cp_plan);
  registrar.tp_planner("WanTransformer3D", weft::wan::tp_plan);
  registrar.attention_backend<weft::wan::PaddedTextAttention>("wan_padded_text", /*preference=*/30);
}
