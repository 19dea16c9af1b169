#pragma once

#include "clip_block.h"
#include "weft/component.h"
#include "weft/layers/embedding.h"
#include "weft/patches.h"

namespace weft::text {

/// transformers' CLIPTextModel.
class ClipTextEncoder : public TextEncoder {
 public:
  ClipTextEncoder(const Settings& config, const Weights& weights);
  EncodedText encode(std::span<const int64_t> ids) const override;

 private:
  ClipConfig config_;
  int64_t end_token_;
  Embedding tokens_;
  Embedding positions_;
  std::vector<ClipBlock> blocks_;
  LayerNorm final_norm_;
};

/// transformers' CLIPVisionModel. It gives what the last block but one leaves.
class ClipPictureEncoder : public Component, public PictureEncoder {
 public:
  ClipPictureEncoder(const Settings& config, const Weights& weights);
  Tensor see(const Tensor& pixels) const override;

 private:
  ClipConfig config_;
  TokenGrid grid_;
  Linear patches_in_;
  Tensor class_token_;
  Tensor positions_;
  LayerNorm first_norm_;
  std::vector<ClipBlock> blocks_;
};

}  // namespace weft::text
