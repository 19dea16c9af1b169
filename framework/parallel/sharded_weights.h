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
  /// A tensor that is divided by rows.
  struct Part {
    std::vector<Tensor> row_blocks;
    at::ScalarType dtype;  // in which it is stored
  };
  /// Makes a layer of its whole parts.
  using Maker = std::function<std::unique_ptr<Matrix>(const std::vector<Tensor>&)>;

  ShardedWeights(Group group, const Ops& ops, at::Device device)
      : group_(std::move(group)), ops_(&ops), device_(device) {}

  /// Keeps this rank's rows. This object outlives the matrix.
  std::unique_ptr<Matrix> add(const std::vector<Part>& parts, Maker make);
  int64_t stored_bytes() const { return stored_bytes_; }

  /// Runs a block. What the next one used the last time is gathered meanwhile.
  void in_block(int64_t block, const std::function<void()>& run);

 private:
  struct Shard {
    Tensor rows;
    std::vector<int64_t> heights;  // by rank
  };
  struct Layer {
    std::vector<Shard> shards;
    Maker make;
    std::vector<Transfer> arriving = {};
    std::shared_ptr<const Matrix> whole = {};
  };

  Shard own_rows(const Part& part) const;
  void request(Layer& layer) const;
  std::shared_ptr<const Matrix> fetch(Layer& layer);

  Group group_;
  const Ops* ops_;
  at::Device device_;
  int64_t stored_bytes_ = 0;
  std::deque<Layer> layers_;
  std::map<int64_t, std::vector<Layer*>> used_by_;  // by block
  std::vector<Layer*>* in_use_ = nullptr;           // those of the block that is running
};

}  // namespace weft
