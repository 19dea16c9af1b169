#pragma once

#include "framework/adapters/adapter.h"
#include "framework/weights/tensor_source.h"

namespace weft {

/// The low-rank change to one linear layer: up * down, and perhaps a bias.
struct LowRank {
  Tensor down;  // [rank, inputs]
  Tensor up;    // [outputs, rank], already scaled
  Tensor bias;
};

/// A component's tensors under some adapters, for one build of it. Linear layers take their factors
/// out. All other changes are added to the tensors as they are read.
class AdaptedSource : public TensorSource {
 public:
  /// It keeps references. If it is `hollow`, it checks shapes and reads no values.
  AdaptedSource(TensorSource& base, std::string component, const NameTable& names,
                const Adapters& adapters, bool hollow);

  /// All the adapters' factors for a layer, stacked along the rank.
  std::optional<LowRank> take_factors(const std::string& layer, int64_t outputs, int64_t inputs);
  /// Whether read() would give other values than the base has.
  bool changes(const std::string& name) const {
    return pending_.contains(layer_key(*names_, name));
  }

  StoredRows read(const std::string& name, at::IntArrayRef shape) override;
  StoredRows outline(const std::string& name, at::IntArrayRef shape, at::ScalarType dtype) override;
  bool contains(const std::string& path) const override { return base_->contains(path); }
  void leave_unused(const std::string& /*path*/) override {}
  void refuse_leftovers() const override;

 private:
  struct Pending {
    const TensorFile* file;
    const Adapter::Change* change;
    double factor;
    bool is_used = false;
  };

  /// [height, width]. An embedder's may be narrower in the file.
  Tensor matrix(const Pending& each, const std::string& tensor, const RowShare& share,
                const std::string& layer, int64_t height, int64_t width) const;
  LowRank factors(const Pending& each, const std::string& layer, int64_t outputs,
                  int64_t inputs) const;
  /// The sum of the changes to a tensor, in float32; undefined if there are none.
  Tensor difference(const std::string& name, int64_t height, int64_t width);

  TensorSource* base_;
  std::string component_;
  const NameTable* names_;
  bool hollow_;
  std::multimap<std::string, Pending> pending_;
  std::pair<std::string, StoredRows> last_read_;  // a table is read many times over
};

}  // namespace weft
