#include "framework/parallel/tensor_parallel.h"

#include <ATen/ops/zeros_like.h>
#include <fnmatch.h>

#include "weft/error.h"

namespace weft {
namespace {

/// A local product whose result must pass through a collective before its epilogue.
class ConnectedMatrix : public Matrix {
 public:
  ConnectedMatrix(std::shared_ptr<const Matrix> local, const Ops& ops,
                  std::function<Tensor(const Tensor&)> collective)
      : local_(std::move(local)), ops_(&ops), collective_(std::move(collective)) {}

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override {
    return ops_->finish(collective_(local_->multiply(inputs, {})), epilogue);
  }

 private:
  std::shared_ptr<const Matrix> local_;
  const Ops* ops_;
  std::function<Tensor(const Tensor&)> collective_;
};

bool divide_alike(const TpRule& one, const TpRule& other) {
  return one.split == other.split && one.unit == other.unit && one.groups == other.groups;
}

}  // namespace

MatrixShard::MatrixShard(MatrixSpec spec, std::optional<TpRule> rule, Group group)
    : spec_(std::move(spec)), rule_(std::move(rule)), group_(std::move(group)) {}

std::vector<Range> MatrixShard::ranges(int64_t width) const {
  const int64_t ranks = group_.size();
  const int64_t unit = std::max<int64_t>(rule_->unit, 1);
  const int64_t groups = std::max<int64_t>(rule_->groups, 1);
  const int64_t group_width = width / groups;
  std::vector<Range> result;
  if (width % groups != 0) {
    throw InputError("the TP plan cannot make ", groups, " groups of the ", width, " channels of ",
                     spec_.paths.front());
  }
  if (ranks <= groups) {
    result = ranges_of(shares_of(width, ranks, group_width));
  } else {
    const bool copied = rule_->groups > 0 && splits(Split::column) && group_width == unit;
    int64_t start = 0;
    for (const int64_t sharers : shares_of(ranks, groups)) {
      std::ranges::copy(copied ? std::vector(sharers, Range{start, start + unit})
                               : ranges_of(shares_of(group_width, sharers, unit), start),
                        std::back_inserter(result));
      start += group_width;
    }
  }
  if (std::ranges::contains(result, 0, &Range::size)) {
    throw InputError("parallel.tensor is ", ranks, ", but ", spec_.paths.front(), " has only ",
                     width, " channels, in units of ", unit);
  }
  return result;
}

StoredRows MatrixShard::own_rows(const StoredRows& whole) const {
  return rule_ && !splits(Split::row) ? whole.rows(own_range(whole.height())) : whole;
}

std::vector<StoredRows> MatrixShard::own_columns(const StoredRows& whole) const {
  if (!splits(Split::row)) {
    return {whole};
  }
  std::vector<StoredRows> pieces;
  for (const Range segment : ranges_of(spec_.input_widths)) {
    pieces.push_back(whole.columns(segment).columns(own_range(segment.size())));
  }
  return pieces;
}

Tensor MatrixShard::bias(const Tensor& whole) const {
  if (splits(Split::row)) {
    return group_.rank() == 0 ? whole : at::zeros_like(whole);  // so that the sum has it once
  }
  return own_rows(StoredRows::of(whole)).data.flatten();
}

ChannelShare MatrixShard::share(Split split, int64_t width) const {
  if (!splits(split)) {
    return {0, width, [](const Tensor& whole) { return whole; }};
  }
  const Range own = own_range(width);
  return {own.first, own.size(),
          [group = group_](const Tensor& partial) { return group.sum(partial); }};
}

std::vector<int64_t> MatrixShard::input_widths() const {
  std::vector<int64_t> widths = spec_.input_widths;
  for (int64_t& width : widths) {
    width = share(Split::row, width).count;
  }
  return widths;
}

std::shared_ptr<const Matrix> MatrixShard::connect(std::shared_ptr<const Matrix> local,
                                                   const Ops& ops) const {
  if (splits(Split::row)) {
    return std::make_shared<ConnectedMatrix>(
        std::move(local), ops,
        [group = group_](const Tensor& partial) { return group.sum(partial); });
  }
  if (splits(Split::gathered)) {
    std::vector<int64_t> lengths(group_.size());
    std::ranges::transform(ranges(spec_.output_width), lengths.begin(), &Range::size);
    return std::make_shared<ConnectedMatrix>(
        std::move(local), ops,
        [group = group_, lengths, segments = std::ssize(spec_.paths)](const Tensor& part) {
          return group.gather(part.unflatten(1, {segments, lengths[group.rank()]}), 2, lengths)
              .flatten(1);
        });
  }
  return local;
}

std::optional<TpRule> TensorParallel::match(const std::string& path) {
  for (const TpRule& rule : plan_) {
    if (fnmatch(rule.pattern.c_str(), path.c_str(), FNM_EXTMATCH) == 0) {
      matched_.insert(rule.pattern);
      return rule;
    }
  }
  return std::nullopt;
}

MatrixShard TensorParallel::shard(const MatrixSpec& spec) {
  const std::optional<TpRule> rule = match(spec.paths.front());
  for (const std::string& path : spec.paths) {
    const std::optional<TpRule> other = match(path);
    if (rule && other ? !divide_alike(*rule, *other) : rule || other) {
      throw InputError("the TP plan must treat ", spec.paths.front(), " and ", path,
                       " alike, because they run as one product");
    }
  }
  return {spec, rule, group_};
}

void TensorParallel::refuse_unmatched_rules() const {
  for (const TpRule& rule : plan_) {
    if (!matched_.contains(rule.pattern)) {
      throw InputError("the TP plan's pattern ", rule.pattern, " matches no layer");
    }
  }
}

}  // namespace weft
