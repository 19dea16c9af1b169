#include "weft/guidance.h"

#include <ATen/TensorOperators.h>

namespace weft {

constexpr const char* kNegative = "negative_prompt";

std::vector<std::string> Guidance::prompt_keys() const {
  return has_negative ? std::vector<std::string>{"prompt", kNegative}
                      : std::vector<std::string>{"prompt"};
}

Tensor Guidance::combine(std::span<const Tensor> predictions) const {
  return has_negative ? predictions[1] + scale * (predictions[0] - predictions[1]) : predictions[0];
}

Guidance read_guidance(const Settings& request, double fallback, Warnings& warnings) {
  const double scale = request.get("guidance_scale", fallback);
  if (scale < 1) {
    warnings.emplace_back("guidance_scale has no effect below 1, where it acts as 1");
  }
  if (request.find<std::string>(kNegative) && scale <= 1) {
    warnings.emplace_back("negative_prompt has no effect unless guidance_scale is above 1");
  }
  return {scale, scale > 1};
}

Guidance read_true_cfg(const Settings& request, double fallback, Warnings& warnings) {
  const double scale = request.get("true_cfg_scale", fallback);
  const bool given = request.find<std::string>(kNegative).has_value();
  if (scale > 1 && given) {
    return {scale, true};
  }
  if (scale != 1) {
    warnings.emplace_back(
        "true_cfg_scale has no effect unless it is above 1 and there is a negative_prompt, "
        "which may be empty");
  } else if (given) {
    warnings.emplace_back("negative_prompt has no effect unless true_cfg_scale is above 1");
  }
  return {scale, false};
}

}  // namespace weft
