#pragma once

#include "framework/parallel/mesh.h"
#include "framework/parallel/ring_attention.h"
#include "weft/plans.h"

namespace weft {

/// One pass's tokens, divided among ranks by a CP plan. In attention the ranks of a Ulysses group
/// trade their tokens for whole heads, attend around the ring, and trade back. Nothing is padded.
class ShardedSequence : public Sequence {
 public:
  /// `inputs` are whole, and include the latents. Ulysses sends q, k and v in `pieces`; zero stands
  /// for as many as pay on a GPU.
  ShardedSequence(CpPlan plan, const Mesh& mesh, const NamedTensors& inputs, int64_t pieces = 1,
                  const TokenRuns& runs = TokenRuns());

  /// This rank's part of an input; all of it if the plan does not name it.
  Tensor own_part(const std::string& name, const Tensor& input) const;
  /// Where this rank's part of the latents begins.
  int64_t first_token() const { return first_token_; }
  Tensor gather_output(const Tensor& output) const;
  Tensor attend(const AttentionBackend& backend, const Tensor& qkv, double scale) const override;
  Tensor project_and_attend(const AttentionBackend& backend, int64_t tokens, const Projection& qkv,
                            double scale) const override;
  TokenRuns runs() const override { return runs_; }

 private:
  void require_own_tokens(int64_t tokens) const;
  /// From all the group's tokens for this rank's heads, back to this rank's tokens for all heads.
  Tensor attend_and_return(const AttentionBackend& backend, const Tensor& qkv,
                           const std::vector<int64_t>& heads, double scale) const;

  CpPlan plan_;
  Group sequence_;
  Group ulysses_;
  Group ring_;
  std::map<std::string, std::vector<int64_t>> lengths_;  // by input, then by rank of the sequence
  std::vector<int64_t> in_ulysses_;                      // the attending tokens of each rank
  std::vector<Stretch> in_ring_;                         // and of each Ulysses group
  int64_t main_tokens_;                                  // of all ranks
  int64_t first_token_ = 0;
  int64_t pieces_;
  TokenRuns runs_;
};

}  // namespace weft
