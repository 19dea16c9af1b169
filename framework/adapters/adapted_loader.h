#pragma once

#include "framework/adapters/adapted_source.h"
#include "framework/weights/shard_loader.h"

namespace weft {

/// Builds a component again, under adapters. It shares the base's large layers, which are never
/// written to, and runs each low-rank product beside its layer.
class AdaptedLoader : public ShardLoader {
 public:
  /// `base` may be empty, for a rehearsal. Otherwise it was divided as `tensor` says.
  AdaptedLoader(AdaptedSource& source, const LargeLayers& base, const Ops& ops, Placement placement,
                TensorParallel tensor, AttentionChooser choose_attention)
      : ShardLoader(source, ops, placement, {std::move(tensor)}, std::move(choose_attention)),
        adapted_(&source),
        base_(&base) {}

  TableShare table(const std::string& path, int64_t rows, int64_t width) override;

 private:
  std::shared_ptr<const Matrix> local_matrix(const MatrixShard& shard) override;
  /// With any full differences.
  std::shared_ptr<const Matrix> full_rank_matrix(const MatrixShard& shard);
  std::unique_ptr<Matrix> hold(const StoredMatrix& stored, std::vector<int64_t> input_widths = {},
                               Quantization quantization = Quantization::none);

  AdaptedSource* adapted_;
  const LargeLayers* base_;
};

}  // namespace weft
