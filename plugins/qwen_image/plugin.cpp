#include "weft/plugin.h"

#include "pipeline.h"
#include "planners.h"
#include "transformer.h"

WEFT_PLUGIN("qwen_image")(weft::Registrar& registrar) {
  registrar.pipeline<weft::qwen_image::QwenImagePipeline>("QwenImagePipeline");
  registrar.component<weft::qwen_image::QwenImageTransformer>("QwenImageTransformer2DModel");
  registrar.cp_planner("QwenImage", weft::qwen_image::cp_plan);
  registrar.tp_planner("QwenImage", weft::qwen_image::tp_plan);
}
