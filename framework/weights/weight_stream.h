#pragma once

#include <deque>

#include "framework/weights/stored_matrix.h"

namespace weft {

/// Linear layers that stay in their files. Each is made when it multiplies, while the few that
/// followed it the last time are on their way.
class WeightStream {
 public:
  using Reader = std::function<StoredMatrix()>;
  using Maker = std::function<std::unique_ptr<Matrix>(const StoredMatrix&)>;

  WeightStream(const Ops& ops, at::Device device) : ops_(&ops), device_(device) {}

  /// This object outlives the matrix.
  std::unique_ptr<Matrix> add(Reader read, Maker make);

 private:
  struct Layer {
    Reader read;
    Maker make;
    Layer* next = nullptr;
  };
  struct Delivery {
    Layer* layer;
    StoredMatrix stored;
    std::vector<Arrival> pieces = {};
  };

  Delivery order(Layer& layer) const;
  /// Has `layer` and its followers on their way, and no others.
  void look_ahead(Layer& layer);
  std::shared_ptr<const Matrix> take(Layer& layer);

  const Ops* ops_;
  at::Device device_;
  std::deque<Layer> layers_;
  std::deque<Delivery> coming_;
  // Two layers may take turns, each with some of its rows.
  std::deque<std::pair<Layer*, std::shared_ptr<const Matrix>>> recent_;
};

}  // namespace weft
