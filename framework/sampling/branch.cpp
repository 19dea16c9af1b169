#include "framework/sampling/branch.h"

#include <ATen/ops/tensor.h>

#include <cmath>

namespace weft {
namespace {

Tokens copy_of(const Tokens& tokens) {
  return {tokens.main.clone(), tokens.context.defined() ? tokens.context.clone() : Tensor(),
          tokens.step};
}

}  // namespace

Branch::Branch(BoundStack<Transformer> stack, Mesh mesh, const CacheMethod* method)
    : stack_(std::move(stack)),
      mesh_(std::move(mesh)),
      method_(method),
      cache_(method != nullptr ? method->start() : nullptr) {}

std::vector<double> Branch::sum_over_tokens(const Tensor& own_sums) const {
  // TP's ranks have the same tokens, but on unlike processors they might round a tie apart.
  const Tensor sums = mesh_.sequence().sum(mesh_.tensor().sum(own_sums));
  std::vector<double> values(sums.numel(), std::nan(""));
  if (!sums.is_meta()) {
    std::copy_n(sums.cpu().contiguous().const_data_ptr<float>(), values.size(), values.begin());
  }
  return values;
}

bool Branch::is_needed_by_others() const {
  const Expert& expert = stack_.stack();
  if (expert.stored == nullptr || !method_->fixed_skips().empty() ||
      expert.placement.device.is_meta()) {
    return false;
  }
  return mesh_.cfg().sum(at::tensor(skipped_ ? 0 : 1)).item<int>() > 0 && skipped_;
}

Tensor Branch::predict(const Tensor& latents, int64_t step, Steering& steering,
                       Observer& observer) {
  const auto run = [&](int64_t first, int64_t last, Tokens& tokens) {
    for (int64_t block = first; block < last; ++block) {
      stack_.run_block(block, tokens, observer);
      steering.add_after(block, tokens);
    }
  };
  const int64_t blocks = stack_.stack().model->block_count();
  Tokens tokens = stack_.embed(latents, step);
  int64_t done = 0;
  if (cache_) {
    const KeptBlocks kept = method_->kept_blocks();
    done = blocks - kept.last;
    cache_->begin(tokens);
    run(0, kept.first, tokens);
    skipped_ = cache_->skips(tokens, [this](const Tensor& own) { return sum_over_tokens(own); });
    if (is_needed_by_others()) {
      Tokens discarded = copy_of(tokens);
      run(kept.first, done, discarded);
    }
    if (skipped_) {
      cache_->stand_in(tokens);
      clip_if_half(tokens);
    } else {
      run(kept.first, done, tokens);
      cache_->learn(tokens);
    }
  }
  run(done, blocks, tokens);
  return stack_.sequence().gather_output(stack_.pass().head(tokens));
}

}  // namespace weft
