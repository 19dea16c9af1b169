#include "weft/layers/frame_chain.h"

namespace weft {
namespace {

using Frames = FrameChain::Frames;

Tensor take(const FrameChain::Skip& skip) {
  Tensor frame = std::move(skip->front());
  skip->pop_front();
  return frame;
}

FrameChain::Stage each(FrameChain::Map layer) {
  return [layer = std::move(layer)](const Tensor& frame, int64_t /*index*/, bool /*is_last*/) {
    return Frames{layer(frame)};
  };
}

}  // namespace

void FrameChain::map(Map layer) { then(each(std::move(layer))); }

FrameChain::Stage FrameChain::convolution(const Conv& conv, const Skip& onto) const {
  const int64_t after = ends_ == Ends::repeats_around ? conv.length() / 2 : 0;
  const int64_t before = ends_ == Ends::zeros_before ? 0 : conv.length() - 1 - after;
  return [=, &conv, window = Frames()](const Tensor& frame, int64_t index, bool is_last) mutable {
    if (index == 0) {
      window.assign(before, frame);
    }
    Frames results;
    for (int64_t copy = 0; copy <= (is_last ? after : 0); ++copy) {
      window.push_back(frame);
      if (index + copy >= after) {
        results.push_back(conv.over_frames(window, onto ? take(onto) : Tensor()));
      }
      if (std::ssize(window) == conv.length()) {
        window.erase(window.begin());
      }
    }
    if (is_last) {
      window.clear();
    }
    return results;
  };
}

FrameChain::Skip FrameChain::fork(Stage shortcut) {
  auto skip = std::make_shared<std::deque<Tensor>>();
  then([skip, shortcut = std::move(shortcut)](const Tensor& frame, int64_t index, bool is_last) {
    std::ranges::move(shortcut(frame, index, is_last), std::back_inserter(*skip));
    return Frames{frame};
  });
  return skip;
}

FrameChain::Skip FrameChain::fork(Map shortcut) { return fork(each(std::move(shortcut))); }

void FrameChain::join(const Skip& skip) {
  map([skip](const Tensor& frame) { return frame.add_(take(skip)); });
}

FrameChain::Stage FrameChain::halving(std::function<Tensor(Frames)> layer) {
  return [layer = std::move(layer), window = Frames()](const Tensor& frame, int64_t index,
                                                       bool /*is_last*/) mutable {
    // Other layers may write over the frame, and over what `layer` returns.
    window.push_back(index % 2 == 1 ? frame.clone() : frame);
    return index % 2 == 1 ? Frames() : Frames{layer(std::exchange(window, {frame.clone()}))};
  };
}

void FrameChain::run(const FrameSource& clip, const FrameSink& sink) {
  struct Waiting {
    Tensor frame;
    size_t stage;
    bool is_last;
  };
  std::vector<Waiting> waiting;  // the next one is at the back
  const auto queue = [&](const Frames& frames, size_t stage, bool ends_clip) {
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      waiting.push_back({*frame, stage, ends_clip && frame == frames.rbegin()});
    }
  };

  std::vector<int64_t> counts(stages_.size());
  for (int64_t taken = 0; taken < clip.count || !waiting.empty();) {
    if (waiting.empty()) {
      const Tensor frame = clip.frame(taken++);
      queue({frame}, 0, taken == clip.count);
    }
    const Waiting next = std::move(waiting.back());
    waiting.pop_back();
    if (next.stage == stages_.size()) {
      sink(next.frame);
    } else {
      queue(stages_[next.stage](next.frame, counts[next.stage]++, next.is_last), next.stage + 1,
            next.is_last);
    }
  }
}

}  // namespace weft
