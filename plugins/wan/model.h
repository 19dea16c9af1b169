#pragma once

#include "config.h"
#include "weft/pipeline.h"

namespace weft::wan {

/// What the pipelines need to know of a folder.
struct Model {
  /// Checks that the components fit one another.
  explicit Model(const ModelInfo& info);

  std::vector<std::string> experts() const;
  std::vector<ComponentUse> components(bool encodes) const;
  void require_experts(const std::string& class_name) const;
  /// Refuses transformers that do not have this value under the key.
  void require_of_experts(const std::string& key, int64_t fallback, int64_t expected) const;

  const ModelInfo* info;
  Config transformer;
  std::shared_ptr<const Tokenizer> tokenizer;
  std::optional<double> boundary;  // the noise level below which the second expert takes over
  bool is_ti2v;                    // its tokens may have timesteps of their own
  int64_t pixels_per_token;        // along one side
  int64_t frames_per_token;
};

}  // namespace weft::wan
