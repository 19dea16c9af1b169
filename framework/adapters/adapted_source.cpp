#include "framework/adapters/adapted_source.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include "framework/weights/quantized_layer.h"

namespace weft {

AdaptedSource::AdaptedSource(TensorSource& base, std::string component, const NameTable& names,
                             const Adapters& adapters, bool hollow)
    : base_(&base), component_(std::move(component)), names_(&names), hollow_(hollow) {
  for (const auto& [adapter, scale] : adapters) {
    for (const Adapter::Change& change : adapter->changes().at(component_)) {
      pending_.emplace(change.key, Pending{&adapter->tensors(), &change, scale * change.factor});
    }
  }
}

Tensor AdaptedSource::matrix(const Pending& each, const std::string& tensor, const RowShare& share,
                             const std::string& layer, int64_t height, int64_t width) const {
  const StoredRows stored = each.file->rows(tensor);
  const std::vector<int64_t> whole = share.whole_shape({height, width});
  // An adapter for a model serves its sibling that takes more channels, which come last.
  constexpr int64_t kWidestLatents = 512;  // texts and tokens are wider
  const bool may_be_narrow = !lies_in_a_block(layer) && width <= kWidestLatents &&
                             (tensor == each.change->down || each.change->down.empty());
  const bool is_narrow = stored.height() == whole[0] && stored.width() < width && may_be_narrow;
  const bool is_flat = stored.height() * stored.width() == whole[0] * width &&
                       (stored.height() == 1 || whole[0] == 1);
  if (!is_narrow && !is_flat && (stored.height() != whole[0] || stored.width() != width)) {
    throw each.file->error(tensor, ": ", layer, " of ", component_, " implies shape ",
                           at::IntArrayRef(whole).slice(0, width == 1 ? 1 : 2), ", found ",
                           at::IntArrayRef(each.file->entries().at(tensor).shape));
  }
  if (hollow_) {
    return at::empty({}, at::kMeta).expand({height, width});
  }
  const Tensor values = share.of({stored.values().reshape({whole[0], -1})}).data;
  return is_narrow ? at::constant_pad_nd(values, {0, width - values.size(1)}) : values;
}

LowRank AdaptedSource::factors(const Pending& each, const std::string& layer, int64_t outputs,
                               int64_t inputs) const {
  constexpr int64_t kHighestRank = 1 << 14;
  const Adapter::Change& change = *each.change;
  const int64_t rank = each.file->rows(change.down).height();
  if (rank < 1 || rank > kHighestRank) {
    throw each.file->error(change.down, ": expected a rank from 1 to ", kHighestRank, ", found ",
                           rank);
  }
  const Tensor up = matrix(each, change.tensor, change.share, layer, outputs, rank);
  return {matrix(each, change.down, {}, layer, rank, inputs),
          hollow_ ? up : up.to(at::kFloat, false, /*copy=*/true).mul_(each.factor),
          {}};
}

std::optional<LowRank> AdaptedSource::take_factors(const std::string& layer, int64_t outputs,
                                                   int64_t inputs) {
  std::vector<Tensor> downs;
  std::vector<Tensor> ups;
  for (auto [each, end] = pending_.equal_range(layer_key(*names_, layer)); each != end;) {
    if (each->second.change->down.empty()) {
      ++each;
      continue;
    }
    const LowRank one = factors(each->second, layer, outputs, inputs);
    downs.push_back(one.down);
    ups.push_back(one.up);
    each = pending_.erase(each);
  }
  if (downs.empty()) {
    return std::nullopt;
  }
  const Tensor bias = difference(layer + ".bias", outputs, 1);
  pending_.erase(layer_key(*names_, layer + ".bias"));
  const bool is_one = downs.size() == 1;
  return LowRank{is_one ? downs.front() : at::cat(downs), is_one ? ups.front() : at::cat(ups, 1),
                 bias.defined() ? bias.flatten() : bias};
}

Tensor AdaptedSource::difference(const std::string& name, int64_t height, int64_t width) {
  Tensor sum;
  for (auto [entry, end] = pending_.equal_range(layer_key(*names_, name)); entry != end; ++entry) {
    Pending& each = entry->second;
    const Adapter::Change& change = *each.change;
    each.is_used = true;
    Tensor one;
    if (change.down.empty()) {
      one = matrix(each, change.tensor, change.share, name, height, width);
      one = one.to(at::kFloat).mul(each.factor);
    } else {
      const LowRank both = factors(each, name, height, width);
      one = both.up.mm(both.down.to(at::kFloat));
    }
    sum = sum.defined() ? sum.add_(one) : one;
  }
  return sum;
}

StoredRows AdaptedSource::read(const std::string& name, at::IntArrayRef shape) {
  if (!changes(name)) {
    return base_->read(name, shape);
  }
  if (last_read_.first != name) {
    const StoredRows base = base_->read(name, shape);
    last_read_ = {name, {difference(name, base.height(), base.width()).add_(base.values())}};
  }
  return last_read_.second;
}

StoredRows AdaptedSource::outline(const std::string& name, at::IntArrayRef shape,
                                  at::ScalarType dtype) {
  const StoredRows base = base_->outline(name, shape, dtype);
  const Tensor changed = difference(name, base.height(), base.width());
  return changed.defined() ? StoredRows{changed}.hollow(dtype) : base;
}

void AdaptedSource::refuse_leftovers() const {
  std::map<std::string, const TensorFile*> unused;
  for (const auto& [key, each] : pending_) {
    if (!each.is_used) {
      unused.emplace(each.change->tensor, each.file);
    }
  }
  if (!unused.empty()) {
    throw unused.begin()->second->error(
        unused.begin()->first,
        unused.size() > 1 ? concat(" and ", unused.size() - 1, " more fit") : " fits",
        " nothing in ", component_, ". Is the adapter for another model?");
  }
}

}  // namespace weft
