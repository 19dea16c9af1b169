#include "weft/plugin.h"

#include "controlnet.h"
#include "edit.h"
#include "names.h"
#include "pipeline.h"
#include "planners.h"
#include "transformer.h"

WEFT_PLUGIN("qwen_image")(weft::Registrar& registrar) {
  using namespace weft::qwen_image;
  for (const auto& [name, kinds] : siblings()) {
    registrar.pipeline<QwenImagePipeline>(name, kinds);
  }
  registrar.pipeline<EditPipeline>("QwenImageEditPipeline", Pictures::one);
  registrar.pipeline<EditPipeline>("QwenImageEditPlusPipeline", Pictures::several);
  registrar.component<QwenImageTransformer>("QwenImageTransformer2DModel");
  registrar.component<QwenImageControlNet>("QwenImageControlNetModel");
  registrar.cp_planner("QwenImage", cp_plan);
  registrar.cp_planner("QwenImageControlNet", controlnet_cp_plan);
  registrar.tp_planner("QwenImage", tp_plan);
  registrar.name_table("QwenImage", name_table);
}
