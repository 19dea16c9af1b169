#include "weft/plugin.h"

#include "clip.h"
#include "names.h"
#include "planners.h"
#include "qwen2.h"
#include "t5.h"
#include "tokenizers/clip_tokenizer.h"
#include "tokenizers/qwen2_tokenizer.h"
#include "tokenizers/t5_tokenizer.h"

WEFT_PLUGIN("text_encoders")(weft::Registrar& registrar) {
  registrar.component<weft::text::ClipTextEncoder>("CLIPTextModel");
  registrar.component<weft::text::ClipPictureEncoder>("CLIPVisionModel");
  registrar.component<weft::text::ClipPictureEncoder>("CLIPVisionModelWithProjection");
  registrar.component<weft::text::T5Encoder>("T5EncoderModel");
  registrar.component<weft::text::Umt5Encoder>("UMT5EncoderModel");
  registrar.component<weft::text::Qwen2Encoder>("Qwen2_5_VLForConditionalGeneration");
  registrar.tp_planner("CLIPTextModel$", weft::text::clip_tp_plan);
  registrar.tp_planner("CLIPVisionModel", weft::text::clip_vision_tp_plan);
  registrar.tp_planner("T5EncoderModel", weft::text::t5_tp_plan);
  registrar.tp_planner("UMT5EncoderModel", weft::text::umt5_tp_plan);
  registrar.tp_planner("Qwen2_5_VLForConditionalGeneration", weft::text::qwen2_tp_plan);
  registrar.name_table("CLIPTextModel$", weft::text::clip_names);
  registrar.name_table("CLIPVisionModel", weft::text::clip_vision_names);
  registrar.name_table("T5EncoderModel", weft::text::t5_names);
  registrar.name_table("UMT5EncoderModel", weft::text::umt5_names);
  registrar.name_table("Qwen2_5_VLForConditionalGeneration", weft::text::qwen2_names);
  for (const char* suffix : {"", "Fast"}) {
    registrar.tokenizer<weft::text::ClipTokenizer>(weft::concat("CLIPTokenizer", suffix));
    registrar.tokenizer<weft::text::Qwen2Tokenizer>(weft::concat("Qwen2Tokenizer", suffix));
    registrar.tokenizer<weft::text::T5Tokenizer>(weft::concat("T5Tokenizer", suffix));
  }
}
