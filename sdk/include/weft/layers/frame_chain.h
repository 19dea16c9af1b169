#pragma once

#include <deque>

#include "weft/component.h"
#include "weft/layers/conv.h"

namespace weft {

/// What a convolution sees past the ends of a clip.
enum class Ends : std::uint8_t {
  zeros_before,    // causal
  repeats_before,  // causal, with copies of the first frame
  repeats_around,  // centred, with copies of the first and the last
};

/// A video autoencoder's layers, in order, for one clip. Each frame goes as far down the chain as
/// it can before the next one starts, and a layer keeps only the frames under its kernel. So the
/// result is that of the whole clip at once, in memory that does not depend on its length.
class FrameChain {
 public:
  using Frames = std::vector<Tensor>;
  using Map = std::function<Tensor(const Tensor&)>;
  /// Makes any number of frames of one. `index` counts those it is given.
  using Stage = std::function<Frames(const Tensor& frame, int64_t index, bool is_last)>;
  /// Frames on their way around some layers.
  using Skip = std::shared_ptr<std::deque<Tensor>>;

  explicit FrameChain(Ends ends) : ends_(ends) {}

  void then(Stage stage) { stages_.push_back(std::move(stage)); }
  void map(Map layer);
  /// With a skip, it adds its frames to those, in place.
  void convolve(const Conv& conv, const Skip& onto = {}) { then(convolution(conv, onto)); }
  /// What convolve() appends.
  Stage convolution(const Conv& conv, const Skip& onto = {}) const;

  /// Starts a skip connection.
  Skip fork(Stage shortcut);
  Skip fork(Map shortcut);
  void join(const Skip& skip);

  /// Each frame is [1, channels, height, width]. A chain runs once.
  void run(const FrameSource& clip, const FrameSink& sink);
  void run(const Frames& clip, const FrameSink& sink) { run(FrameSource::of(clip), sink); }

  /// A stage that halves a clip's rate. The first frame stands alone, and `layer` gets just that.
  /// Then it gets every second frame, as the last of three.
  static Stage halving(std::function<Tensor(Frames)> layer);

 private:
  Ends ends_;
  std::vector<Stage> stages_;
};

}  // namespace weft
