#pragma once

#include <span>

#include "weft/settings.h"
#include "weft/tensor.h"

// Classifier-free guidance.
namespace weft {

struct Guidance {
  double scale = 1;
  bool has_negative = false;

  /// The request keys of the branches' prompts.
  std::vector<std::string> prompt_keys() const;
  /// The positive prediction, pushed away from the negative one if there is one.
  Tensor combine(std::span<const Tensor> predictions) const;
};

/// `guidance_scale`, which above 1 guides against `negative_prompt`, or against no text.
Guidance read_guidance(const Settings& request, double fallback, Warnings& warnings);
/// `true_cfg_scale`, which guides only if there is a `negative_prompt`.
Guidance read_true_cfg(const Settings& request, double fallback, Warnings& warnings);

}  // namespace weft
