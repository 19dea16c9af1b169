#include "framework/checking/trace.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/randn.h>

namespace weft {
namespace {

constexpr int64_t kSums = 8;
constexpr double kInfinite = std::numeric_limits<double>::max();  // as JSON can hold it

Tensor random_sums(const Tensor& rows) {
  const Tensor x = rows.flatten(1).to(at::kFloat);
  const Tensor weights = at::randn({x.size(1), kSums}, at::detail::createCPUGenerator(0));
  return x.mm(weights.to(x.device())).cpu();
}

}  // namespace

double relative_difference(const Tensor& actual, const Tensor& expected) {
  if (actual.sizes() != expected.sizes()) {
    return kInfinite;
  }
  const auto distance = actual.sub(expected).norm().item<double>();
  const double share = distance == 0 ? 0 : distance / expected.norm().item<double>();
  return std::isfinite(share) ? share : kInfinite;
}

class Trace::Recorder : public Relay {
 public:
  Recorder(Trace& trace, Observer& progress) : Relay(progress), trace_(&trace) {}

  void ran_block(const BlockResult& result) override {
    auto& blocks = trace_->blocks_;
    if (const Place place{result.component, result.branch, result.block}; !blocks.contains(place)) {
      blocks.emplace(
          place, Block{std::ssize(blocks), result.first_token, random_sums(result.tokens.main)});
    }
  }

 private:
  Trace* trace_;
};

Trace::Trace(const Engine& engine, const Order& order, Observer& observer) {
  Recorder recorder(*this, observer);
  Denoised denoised = engine.denoise(order, recorder);
  latents_ = random_sums(denoised.latents);
  std::vector<Tensor> frames;
  engine.decode(
      order, denoised, [&](const Tensor& pixels) { frames.push_back(random_sums(pixels)); },
      observer);
  if (!frames.empty()) {
    pixels_ = at::cat(frames);
  }
}

Differences Trace::differences_from(const Trace& whole, double tolerance) const {
  Differences found;
  const auto note = [&](const std::string& place, int64_t order, double difference) {
    if (difference > tolerance && (!found.parting || order < found.parting->order)) {
      found.parting = {place, order, difference};
    }
    return difference;
  };
  for (const auto& [place, own] : blocks_) {
    if (const auto other = whole.blocks_.find(place); other != whole.blocks_.end()) {
      const auto& [component, branch, block] = place;
      const Tensor expected =
          other->second.sums.slice(0, own.first_token, own.first_token + own.sums.size(0));
      found.blocks = std::max(
          found.blocks,
          note(concat("block ", block, " of ", component, branch > 0 ? " (negative branch)" : ""),
               other->second.order, relative_difference(own.sums, expected)));
    }
  }
  const int64_t end = std::ssize(whole.blocks_);
  found.latents = note("the final latents", end, relative_difference(latents_, whole.latents_));
  if (pixels_.defined()) {
    found.pixels = note("decoding", end + 1, relative_difference(pixels_, whole.pixels_));
  }
  return found;
}

std::vector<double> Trace::digest() const {
  constexpr int64_t kRows = 64;
  const Tensor some =
      latents_.slice(0, 0, {}, divide_up(latents_.size(0), kRows)).to(at::kDouble).contiguous();
  return {some.const_data_ptr<double>(), some.const_data_ptr<double>() + some.numel()};
}

}  // namespace weft
