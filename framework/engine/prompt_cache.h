#pragma once

#include <list>

#include "framework/adapters/adapter.h"
#include "weft/component.h"

namespace weft {

/// A copy that the host's memory holds, however its device's is used meanwhile.
Tensor copy_on_host(const Tensor& x);

/// What the text encoders made of the latest prompts. Every rank's holds the same ones.
class PromptCache {
 public:
  struct Key {
    std::string encoder;
    std::vector<int64_t> ids;
    Adapters adapters;  // of the encoder

    bool operator==(const Key&) const = default;
  };

  /// Calls `encode`, unless its result is known. The result is the caller's to change.
  EncodedText get(const Key& key, at::Device device, const std::function<EncodedText()>& encode);

 private:
  struct Entry {
    Key key;
    EncodedText text;
  };

  std::list<Entry> entries_;  // the latest first
  size_t bytes_ = 0;
};

}  // namespace weft
