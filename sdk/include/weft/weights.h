#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weft/attention_backend.h"
#include "weft/ops.h"

namespace weft {

/// One or more stored linear layers that read the same input and run as one product.
struct MatrixSpec {
  std::vector<std::string> paths;     // the output's segments, without ".weight"
  std::vector<int64_t> input_widths;  // the input's segments
  int64_t output_width = 0;           // of each output segment
  bool bias = true;
  std::vector<int64_t> stored_inputs = {};  // the input's shape, where a kernel is stored
};

/// The channels of a layer that are this rank's.
struct ChannelShare {
  int64_t first = 0;
  int64_t count = 0;
  std::function<Tensor(const Tensor&)> sum;  // over the ranks that share the layer
};

/// The part of an embedding's table that is this rank's: some of its rows, or of its columns.
struct TableShare {
  Tensor values;
  ChannelShare rows;
};

/// The host's side of Weights. Behind it stand the file format, the shard and the device layout.
class WeightLoader {
 public:
  virtual ~WeightLoader() = default;
  virtual Tensor parameter(const std::string& path, at::IntArrayRef shape) = 0;
  virtual std::shared_ptr<const Matrix> matrix(const MatrixSpec& spec) = 0;
  virtual ChannelShare channels(const std::string& path, int64_t width) = 0;
  virtual TableShare table(const std::string& path, int64_t rows, int64_t width) = 0;
  virtual std::shared_ptr<const AttentionBackend> attention(const AttentionKind& kind) = 0;
  virtual bool contains(const std::string& path) const = 0;
  virtual void leave_unused(const std::string& path) = 0;
  virtual bool wants(const std::string& path) const = 0;
  /// Of the linear layers at or below a place.
  virtual Quantization quantization(const std::string& /*path*/) const {
    return Quantization::none;
  }
  // These outlive the layers.
  virtual const Ops& ops() const = 0;
  virtual const Canvas& canvas() const = 0;
};

/// A place in a checkpoint, which layers build themselves from: `weights / "blocks" / 3 / "attn"`.
/// Loading is strict: a tensor that is neither read nor left unused on purpose is an error.
class Weights {
 public:
  explicit Weights(WeightLoader& loader) : loader_(&loader) {}

  Weights operator/(const std::string& name) const;
  Weights operator/(int64_t index) const { return *this / std::to_string(index); }

  Tensor parameter(const std::string& name, at::IntArrayRef shape) const;
  /// Whether any tensor lies at or below this place.
  bool exists() const { return loader_->contains(path_); }
  /// Whether the pipeline names this place among the component's extras.
  bool wanted() const { return loader_->wants(path_); }
  /// Declares that the tensors at or below this place, if any, are not needed.
  void leave_unused() const { loader_->leave_unused(path_); }

  /// Builds `Layer(*this / i, arguments...)` for each i below `count`.
  template <class Layer, class... Arguments>
  std::vector<Layer> stack(int64_t count, const Arguments&... arguments) const {
    std::vector<Layer> layers;
    layers.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
      layers.emplace_back(*this / i, arguments...);
    }
    return layers;
  }

  const std::string& path() const { return path_; }
  WeightLoader& loader() const { return *loader_; }

 private:
  WeightLoader* loader_;
  std::string path_;
};

}  // namespace weft
