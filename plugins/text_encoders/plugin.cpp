#include "weft/plugin.h"

#include "clip.h"
#include "qwen2.h"
#include "t5.h"
#include "tokenizers/clip_tokenizer.h"
#include "tokenizers/qwen2_tokenizer.h"
#include "tokenizers/t5_tokenizer.h"

WEFT_PLUGIN("text_encoders")(weft::Registrar& registrar) {
  registrar.component<weft::text::ClipTextEncoder>("CLIPTextModel");
  registrar.component<weft::text::T5Encoder>("T5EncoderModel");
  registrar.component<weft::text::Umt5Encoder>("UMT5EncoderModel");
  registrar.component<weft::text::Qwen2Encoder>("Qwen2_5_VLForConditionalGeneration");
  for (const char* suffix : {"", "Fast"}) {
    registrar.tokenizer<weft::text::ClipTokenizer>(weft::concat("CLIPTokenizer", suffix));
    registrar.tokenizer<weft::text::Qwen2Tokenizer>(weft::concat("Qwen2Tokenizer", suffix));
    registrar.tokenizer<weft::text::T5Tokenizer>(weft::concat("T5Tokenizer", suffix));
  }
}
