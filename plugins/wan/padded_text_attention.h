#pragma once

#include "weft/attention_backend.h"
#include "weft/settings.h"

namespace weft::wan {

/// Wan attends to its text's padding, which is hundreds of copies of one key and one value. They
/// weigh exactly as much as one copy whose score is raised by the log of their number.
class PaddedTextAttention : public AttentionBackend {
 public:
  PaddedTextAttention(const Settings& /*parameters*/, const ExactAttention& exact)
      : general_(exact.backend) {}

  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override;

 private:
  std::shared_ptr<const AttentionBackend> general_;
};

}  // namespace weft::wan
