#pragma once

#include "framework/parallel/sharded_weights.h"
#include "framework/weights/weight_stream.h"

namespace weft {

/// Where a component's weights are between products. By default they are whole, on the device.
struct Keeping {
  ShardedWeights* sharded = nullptr;
  WeightStream* streamed = nullptr;  // for the layers of blocks
};

/// Makes linear layers of stored ones, and counts the bytes that they hold on the device.
class MatrixStore {
 public:
  struct Layer {
    WeightStream::Reader read;  // a stream keeps it
    std::vector<int64_t> input_widths;
    Quantization quantization = Quantization::none;
    bool is_in_a_block = false;
  };

  /// The ops, and what `keeping` points to, outlive the matrices.
  MatrixStore(const Ops& ops, Placement placement, Keeping keeping)
      : ops_(&ops), placement_(placement), keeping_(keeping) {}

  std::unique_ptr<Matrix> hold(const Layer& layer);
  /// A tensor in the component's format, unless it is one of bytes.
  Tensor hold(const Tensor& stored);
  void count(const Tensor& tensor);
  int64_t bytes() const { return bytes_; }

 private:
  at::ScalarType held_dtype(const Tensor& stored) const;
  std::unique_ptr<Matrix> hold_values(const MatrixValues& values);
  std::unique_ptr<Matrix> hold_packed(StoredMatrix stored);
  std::unique_ptr<Matrix> stream(const Layer& layer, StoredMatrix stored);
  /// Moves the bias and the scales, which always stay on the device.
  void hold_small_parts(StoredMatrix& stored);

  const Ops* ops_;
  Placement placement_;
  Keeping keeping_;
  int64_t bytes_ = 0;
};

}  // namespace weft
