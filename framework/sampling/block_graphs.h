#pragma once

#include "framework/parallel/mesh.h"
#include "weft/device.h"
#include "weft/range.h"

namespace weft {

/// One branch's ranges of blocks, as graphs. A range runs as usual once, so that libraries choose
/// their kernels, is recorded the second time, and is replayed from then on. All graphs read and
/// write one set of tokens, and last as long as the branch.
class BlockGraphs {
 public:
  BlockGraphs(Device& device, Mesh mesh) : device_(&device), mesh_(std::move(mesh)) {}

  /// `blocks` must do the same whenever `range` is the same.
  void run(Range range, Tokens& tokens, const std::function<void(Tokens&)>& blocks);

 private:
  struct Graph {
    Replay replay = {};
    int64_t sent_bytes = 0;
  };

  void hold(const Tokens& tokens);

  Device* device_;
  Mesh mesh_;
  Tokens held_;
  std::map<Range, Graph> graphs_;
};

}  // namespace weft
