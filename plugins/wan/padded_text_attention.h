#pragma once

#include "kernels/cpu/flash_attention.h"

namespace weft::wan {

/// Wan attends to its text's padding, which is hundreds of copies of one key and one value. They
/// weigh exactly as much as one copy whose score is raised by the log of their number.
class PaddedTextAttention : public AttentionBackend {
 public:
  explicit PaddedTextAttention(const Settings& parameters) : general_(parameters) {}

  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override;

 private:
  cpu::FlashAttention general_;
};

}  // namespace weft::wan
