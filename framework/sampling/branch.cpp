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
      cache_(method != nullptr ? method->start() : nullptr) {
  if (Device* recorder = stack_.stack().recorder) {
    graphs_.emplace(*recorder, mesh_);
  }
}

void Branch::run_blocks(int64_t first, int64_t last, Tokens& tokens, Steering& steering,
                        Observer& observer) {
  for (int64_t end = first + 1; end <= last; ++end) {
    if (end < last && !steering.lands_after(end - 1)) {
      continue;
    }
    const auto blocks = [&](Tokens& own, Observer& watcher) {
      for (int64_t block = first; block < end; ++block) {
        stack_.run_block(block, own, watcher);
      }
    };
    if (graphs_) {
      observer.poll();
      Observer none;  // nothing may stop a recording halfway
      graphs_->run({first, end}, tokens, [&](Tokens& own) { blocks(own, none); });
    } else {
      blocks(tokens, observer);
    }
    steering.add_after(end - 1, tokens);
    first = end;
  }
}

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
  const int computing = mesh_.cfg().sum(at::tensor(skipped_ ? 0 : 1)).item<int>();
  return skipped_ && computing > 0;
}

Tensor Branch::predict(const Tensor& latents, int64_t step, Steering& steering,
                       Observer& observer) {
  const int64_t blocks = stack_.stack().model->block_count();
  Tokens tokens = stack_.embed(latents, step);
  int64_t done = 0;
  if (cache_) {
    const KeptBlocks kept = method_->kept_blocks();
    done = blocks - kept.last;
    cache_->begin(tokens);
    run_blocks(0, kept.first, tokens, steering, observer);
    skipped_ = cache_->skips(tokens, [this](const Tensor& own) { return sum_over_tokens(own); });
    if (is_needed_by_others()) {
      Tokens discarded = copy_of(tokens);
      run_blocks(kept.first, done, discarded, steering, observer);
    }
    if (skipped_) {
      tokens = copy_of(tokens);  // a pass whose blocks work out of place may have lent its own
      cache_->stand_in(tokens);
      clip_if_half(tokens);
    } else {
      run_blocks(kept.first, done, tokens, steering, observer);
      cache_->learn(tokens);
    }
  }
  run_blocks(done, blocks, tokens, steering, observer);
  return stack_.sequence().gather_output(stack_.pass().head(tokens));
}

}  // namespace weft
