#include "framework/parallel/context_parallel.h"

#include <ATen/ops/cat.h>

#include "framework/parallel/shares.h"
#include "weft/component.h"

namespace weft {
namespace {

/// A product of fewer rows than this leaves much of a GPU idle.
int64_t pieces_that_pay(int64_t tokens) {
  constexpr int64_t kFewestRows = 1024;
  constexpr int64_t kMostPieces = 4;
  return std::clamp<int64_t>(tokens / kFewestRows, 1, kMostPieces);
}

Stretch context_then_main(int64_t tokens, int64_t main_tokens) {
  return tokens > main_tokens ? Stretch{tokens, {{0, tokens - main_tokens}}} : Stretch{tokens};
}

}  // namespace

ShardedSequence::ShardedSequence(CpPlan plan, const Mesh& mesh, const NamedTensors& inputs,
                                 int64_t pieces, const TokenRuns& runs)
    : plan_(std::move(plan)),
      sequence_(mesh.sequence()),
      ulysses_(mesh.ulysses()),
      ring_(mesh.ring()),
      in_ulysses_(ulysses_.size()),
      in_ring_(ring_.size()),
      runs_(runs) {
  for (const auto& [name, tokens] : plan_.inputs) {
    TORCH_CHECK(inputs.contains(name), "the CP plan splits ", name, ", which is not an input");
    const Tensor& input = inputs.at(name);
    TORCH_CHECK(input.dim() == tokens.dimensions, "the CP plan expects ", tokens.dimensions,
                " dimensions in ", name, ", which is ", input.sizes());
    lengths_[name] = shares_of(input.size(tokens.axis), sequence_.size());
  }
  TORCH_CHECK(sequence_.size() == 1 || lengths_.contains(Transformer::kLatents),
              "the CP plan does not split ", Transformer::kLatents);
  std::vector<int64_t> attending(sequence_.size());
  for (const std::string& name : plan_.attending) {
    TORCH_CHECK(lengths_.contains(name), "in the CP plan, ", name, " attends but is not split");
    std::ranges::transform(attending, lengths_[name], attending.begin(), std::plus());
  }
  main_tokens_ = lengths_.contains(Transformer::kLatents)
                     ? total_of(lengths_[Transformer::kLatents])
                     : inputs.at(Transformer::kLatents).size(0);
  const std::vector<int64_t> main_tokens = shares_of(main_tokens_, sequence_.size());
  for (int64_t rank = 0; rank < sequence_.size(); ++rank) {
    in_ring_[rank / ulysses_.size()].append(context_then_main(attending[rank], main_tokens[rank]));
  }
  std::copy_n(attending.begin() + ring_.rank() * ulysses_.size(), ulysses_.size(),
              in_ulysses_.begin());
  pieces_ = pieces > 0 ? pieces : pieces_that_pay(total_of(attending) / sequence_.size());
  if (sequence_.size() > 1) {
    const Range own = ranges_of(lengths_.at(Transformer::kLatents))[sequence_.rank()];
    runs_ = runs.part(own.first, own.last);
    first_token_ = own.first;
  }
}

Tensor ShardedSequence::own_part(const std::string& name, const Tensor& input) const {
  if (!lengths_.contains(name)) {
    return input;
  }
  return input.split_with_sizes(lengths_.at(name), plan_.inputs.at(name).axis)[sequence_.rank()];
}

Tensor ShardedSequence::gather_output(const Tensor& output) const {
  if (sequence_.size() == 1) {
    return output;
  }
  const std::vector<int64_t>& lengths = lengths_.at(Transformer::kLatents);
  TORCH_CHECK(output.dim() == plan_.output.dimensions &&
                  output.size(plan_.output.axis) == lengths[sequence_.rank()],
              "the CP plan's output does not have the latents' tokens on axis ", plan_.output.axis,
              " of ", output.sizes());
  return sequence_.gather(output, plan_.output.axis, lengths);
}

void ShardedSequence::require_own_tokens(int64_t tokens) const {
  const int64_t planned = in_ulysses_[ulysses_.rank()];
  TORCH_CHECK(sequence_.size() == 1 || tokens == planned, "the CP plan has ", planned,
              " tokens attend, but the model has ", tokens);
}

Tensor ShardedSequence::attend_and_return(const AttentionBackend& backend, const Tensor& qkv,
                                          const std::vector<int64_t>& heads, double scale) const {
  // One rank may have no plan, which would say how many tokens attend.
  const Tensor attended = attend_around_ring(
      ring_,
      sequence_.size() == 1 ? std::vector{context_then_main(qkv.size(0), main_tokens_)} : in_ring_,
      backend, qkv, scale);
  return ulysses_.size() == 1
             ? attended
             : ulysses_.exchange(attended.split_with_sizes(in_ulysses_), 1, heads).joined(1);
}

Tensor ShardedSequence::attend(const AttentionBackend& backend, const Tensor& qkv,
                               double scale) const {
  require_own_tokens(qkv.size(0));
  const std::vector<int64_t> heads = shares_of(qkv.size(2), ulysses_.size());
  const Tensor own =
      ulysses_.size() == 1
          ? qkv
          : ulysses_.exchange(qkv.split_with_sizes(heads, 2), 0, in_ulysses_).joined(0);
  return attend_and_return(backend, own, heads, scale);
}

Tensor ShardedSequence::project_and_attend(const AttentionBackend& backend, int64_t tokens,
                                           const Projection& qkv, double scale) const {
  require_own_tokens(tokens);
  if (ulysses_.size() == 1 || pieces_ == 1) {
    return attend(backend, qkv(0, tokens), scale);
  }
  std::vector<int64_t> heads;
  std::vector<Transfer> transfers;
  for (const Range& own : ranges_of(shares_of(tokens, pieces_))) {
    std::vector<int64_t> lengths = in_ulysses_;
    for (int64_t& length : lengths) {
      length = shares_of(length, pieces_)[transfers.size()];
    }
    const Tensor piece = qkv(own.first, own.last);
    heads = shares_of(piece.size(2), ulysses_.size());
    transfers.push_back(ulysses_.exchange(piece.split_with_sizes(heads, 2), 0, lengths));
  }
  std::vector<Tensor> in_order(pieces_ * ulysses_.size());
  for (int64_t piece = 0; piece < pieces_; ++piece) {
    int64_t slot = piece;
    for (const Tensor& from_rank : transfers[piece].pieces()) {
      in_order[std::exchange(slot, slot + pieces_)] = from_rank;
    }
  }
  const Tensor own = at::cat(std::exchange(in_order, {}));
  return attend_and_return(backend, own, heads, scale);
}

}  // namespace weft
