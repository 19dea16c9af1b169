#pragma once

#include <optional>
#include <set>

#include "framework/parallel/group.h"
#include "framework/weights/stored_rows.h"
#include "weft/plans.h"
#include "weft/weights.h"

namespace weft {

/// What one rank holds of one linear layer, and how its result joins the others'.
class MatrixShard {
 public:
  /// Without a rule, the layer is replicated.
  MatrixShard(MatrixSpec spec, std::optional<TpRule> rule, Group group);

  const MatrixSpec& spec() const { return spec_; }
  // This rank's part of one output segment's weight is own_columns(own_rows(weight)).
  StoredRows own_rows(const StoredRows& whole) const;
  /// Pieces that stand side by side.
  std::vector<StoredRows> own_columns(const StoredRows& whole) const;
  Tensor bias(const Tensor& whole) const;
  /// The outputs that stay on this rank, and the inputs that it reads.
  ChannelShare outputs() const { return share(Split::column, spec_.output_width); }
  ChannelShare inputs() const { return share(Split::row, spec_.input_widths.front()); }
  /// Of each of the input's segments.
  std::vector<int64_t> input_widths() const;
  /// Adds the collective that the rule calls for.
  std::shared_ptr<const Matrix> connect(std::shared_ptr<const Matrix> local, const Ops& ops) const;

 private:
  bool splits(Split split) const { return rule_ && rule_->split == split; }
  /// By rank.
  std::vector<Range> ranges(int64_t width) const;
  Range own_range(int64_t width) const { return ranges(width)[group_.rank()]; }
  /// All of `width`, unless the rule is `split`.
  ChannelShare share(Split split, int64_t width) const;

  MatrixSpec spec_;
  std::optional<TpRule> rule_;
  Group group_;
};

/// Applies a TP plan to the layers of one component.
class TensorParallel {
 public:
  TensorParallel() = default;
  TensorParallel(TpPlan plan, Group group) : plan_(std::move(plan)), group_(std::move(group)) {}

  MatrixShard shard(const MatrixSpec& spec);
  void refuse_unmatched_rules() const;

 private:
  std::optional<TpRule> match(const std::string& path);

  TpPlan plan_;
  Group group_;
  std::set<std::string> matched_;
};

}  // namespace weft
