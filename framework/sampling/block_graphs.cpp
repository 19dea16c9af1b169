#include "framework/sampling/block_graphs.h"

#include <ATen/ops/empty.h>

namespace weft {
namespace {

void hold_stream(Tensor& held, const Tensor& stream) {
  if (!stream.defined() || stream.is_same(held)) {
    return;
  }
  if (!held.defined()) {
    held = at::empty(stream.sizes(), stream.options());
  }
  TORCH_CHECK(held.sizes() == stream.sizes(),
              "replayed blocks must keep the shape of their tokens");
  held.copy_(stream);
}

}  // namespace

void BlockGraphs::hold(const Tokens& tokens) {
  hold_stream(held_.main, tokens.main);
  hold_stream(held_.context, tokens.context);
}

void BlockGraphs::run(Range range, Tokens& tokens, const std::function<void(Tokens&)>& blocks) {
  const auto [entry, is_new] = graphs_.try_emplace(range);
  if (is_new) {
    return blocks(tokens);
  }
  hold(tokens);
  if (!held_.device_step.defined()) {
    held_.device_step = at::empty({1}, tokens.main.options().dtype(at::kLong));
  }
  held_.device_step.fill_(held_.step = tokens.step);

  Graph& graph = entry->second;
  if (graph.replay) {
    graph.replay();
    mesh_.count_as_sent(graph.sent_bytes);
  } else {
    const int64_t before = mesh_.sent_bytes();
    graph.replay = device_->record([&] {
      Tokens own = held_;
      blocks(own);
      hold(own);
    });
    graph.sent_bytes = mesh_.sent_bytes() - before;
  }
  tokens = {held_.main, held_.context, tokens.step};
}

}  // namespace weft
