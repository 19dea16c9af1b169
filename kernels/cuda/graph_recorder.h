#pragma once

#include <c10/cuda/CUDACachingAllocator.h>

#include "weft/device.h"

namespace weft::cuda {

/// Records CUDA graphs on the current stream, which must not be the default one. The graphs that
/// exist at one time share their working memory, so they must not run at once.
class GraphRecorder {
 public:
  Replay record(const std::function<void()>& work);

 private:
  std::weak_ptr<c10::MempoolId_t> pool_;  // each graph holds it
};

}  // namespace weft::cuda
