#pragma once

#include <functional>

#include "framework/decoding/bands.h"
#include "framework/parallel/tensor_parallel.h"
#include "framework/weights/matrix_store.h"
#include "framework/weights/tensor_source.h"
#include "weft/weights.h"

namespace weft {

using AttentionChooser =
    std::function<std::shared_ptr<const AttentionBackend>(const AttentionKind&)>;

/// How a component is divided among ranks. By default it is whole. The pointers outlive it.
struct Division {
  TensorParallel tensor = {};
  Keeping keeping = {};
  const Bands* bands = nullptr;
};

/// The layers that take nearly all of a component's memory, by their paths. Another build of the
/// component can share them.
struct LargeLayers {
  std::map<std::string, std::shared_ptr<const Matrix>> matrices;  // without their collectives
  std::map<std::string, TableShare> tables;
};

/// Gives a component's layers this rank's share of their weights, laid out for the device. On the
/// meta device it checks every name, shape and rule, and reads nothing. The source must last.
class ShardLoader : public WeightLoader {
 public:
  ShardLoader(TensorSource& source, const Ops& ops, Placement placement, Division division,
              AttentionChooser choose_attention);

  Tensor parameter(const std::string& path, at::IntArrayRef shape) override;
  std::shared_ptr<const Matrix> matrix(const MatrixSpec& spec) override;
  ChannelShare channels(const std::string& path, int64_t width) override {
    return division_.tensor.shard({{path}, {width}, width}).outputs();
  }
  TableShare table(const std::string& path, int64_t rows, int64_t width) override;
  std::shared_ptr<const AttentionBackend> attention(const AttentionKind& kind) override;
  bool contains(const std::string& path) const override { return source_->contains(path); }
  void leave_unused(const std::string& path) override { source_->leave_unused(path); }
  bool wants(const std::string& path) const override {
    return std::ranges::contains(extras_, path);
  }
  Quantization quantization(const std::string& path) const override;
  const Ops& ops() const override { return *ops_; }
  const Canvas& canvas() const override;

  /// Throws if a tensor or a rule was not used.
  void finish() const;
  int64_t loaded_bytes() const;
  const LargeLayers& large_layers() const { return large_layers_; }
  /// Whether any layer is one that quantize_blocks() bears on.
  bool has_blocks() const { return has_blocks_; }
  /// See ComponentUse.
  void want(std::vector<std::string> extras) { extras_ = std::move(extras); }
  void quantize_blocks(Quantization quantization) { quantization_ = quantization; }
  /// Called before each layer is read.
  void on_read(std::function<void()> callback) { on_read_ = std::move(callback); }

 protected:
  /// This rank's product, before any collective.
  virtual std::shared_ptr<const Matrix> local_matrix(const MatrixShard& shard);
  MatrixStore& store() { return store_; }

 private:
  TensorSource* source_;
  const Ops* ops_;
  Placement placement_;
  Division division_;
  MatrixStore store_;
  AttentionChooser choose_attention_;
  std::vector<std::string> extras_;
  Quantization quantization_ = Quantization::none;
  std::function<void()> on_read_ = [] {};
  LargeLayers large_layers_;
  bool has_blocks_ = false;
};

}  // namespace weft
