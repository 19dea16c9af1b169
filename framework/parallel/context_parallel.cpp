#include "framework/parallel/context_parallel.h"

#include "framework/parallel/shares.h"
#include "weft/component.h"

namespace weft {

ShardedSequence::ShardedSequence(CpPlan plan, Group group, const NamedTensors& inputs)
    : plan_(std::move(plan)), group_(std::move(group)), attending_(group_.size()) {
  for (const auto& [name, tokens] : plan_.inputs) {
    TORCH_CHECK(inputs.contains(name), "the CP plan splits ", name, ", which is not an input");
    const Tensor& input = inputs.at(name);
    TORCH_CHECK(input.dim() == tokens.dimensions, "the CP plan expects ", tokens.dimensions,
                " dimensions in ", name, ", which is ", input.sizes());
    lengths_[name] = shares_of(input.size(tokens.axis), group_.size());
  }
  TORCH_CHECK(group_.size() == 1 || lengths_.contains(Transformer::kLatents),
              "the CP plan does not split ", Transformer::kLatents);
  for (const std::string& name : plan_.attending) {
    TORCH_CHECK(lengths_.contains(name), "in the CP plan, ", name, " attends but is not split");
    std::ranges::transform(attending_, lengths_[name], attending_.begin(), std::plus());
  }
}

Tensor ShardedSequence::own_part(const std::string& name, const Tensor& input) const {
  if (!lengths_.contains(name)) {
    return input;
  }
  return input.split_with_sizes(lengths_.at(name), plan_.inputs.at(name).axis)[group_.rank()];
}

Tensor ShardedSequence::gather_output(const Tensor& output) const {
  const auto lengths = lengths_.find(Transformer::kLatents);
  return lengths == lengths_.end() ? output
                                   : group_.gather(output, plan_.output.axis, lengths->second);
}

Tensor ShardedSequence::attend(const AttentionBackend& backend, const Tensor& qkv,
                               double scale) const {
  TORCH_CHECK(group_.size() == 1 || qkv.size(0) == attending_[group_.rank()], "the CP plan has ",
              attending_[group_.rank()], " tokens attend, but the model has ", qkv.size(0));
  const std::vector<int64_t> heads = shares_of(qkv.size(2), group_.size());
  const auto own = group_.exchange(qkv.split_with_sizes(heads, 2), 0, attending_).unbind(1);
  const Tensor attended =
      own[0].numel() == 0 ? own[0] : backend.attend({own[0], own[1], own[2], scale});
  return group_.size() == 1 ? attended
                            : group_.exchange(attended.split_with_sizes(attending_), 1, heads);
}

}  // namespace weft
