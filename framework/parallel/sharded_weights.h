#pragma once

#include <deque>
#include <map>

#include "framework/parallel/group.h"
#include "weft/ops.h"

namespace weft {

/// A transformer's linear layers under `fsdp`. A rank stores some rows of each, and has the whole
/// only while a block needs it. The ranks of the group must use the layers in the same order.
class ShardedWeights {
 public:
  ShardedWeights(Group group, const Ops& ops, Placement placement)
      : group_(std::move(group)), ops_(&ops), placement_(placement) {}

  /// Keeps this rank's rows. This object outlives the matrix.
  std::unique_ptr<Matrix> add(const MatrixValues& values);
  int64_t stored_bytes() const;

  /// Runs a block. What the next one used the last time is gathered meanwhile.
  void in_block(int64_t block, const std::function<void()>& run);

 private:
  class Gathered;

  struct Layer {
    Tensor rows;
    Tensor bias;
    int64_t outputs;
    Quantization quantization;
    std::optional<Transfer> arriving = {};
    std::shared_ptr<const Matrix> whole = {};
  };

  void request(Layer& layer) const;
  std::shared_ptr<const Matrix> fetch(Layer& layer);

  Group group_;
  const Ops* ops_;
  Placement placement_;
  std::deque<Layer> layers_;
  std::map<int64_t, std::vector<Layer*>> used_by_;  // by block
  std::vector<Layer*>* in_use_ = nullptr;           // those of the block that is running
};

}  // namespace weft
