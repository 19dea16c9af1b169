#include "framework/adapters/adapted_loader.h"

namespace weft {
namespace {

/// One output segment's up factor.
struct Up {
  std::unique_ptr<Matrix> matrix;
  Range ranks;  // of the down factors' outputs
  Range outputs;
};

class AdaptedMatrix : public Matrix {
 public:
  AdaptedMatrix(std::shared_ptr<const Matrix> base, std::unique_ptr<Matrix> down,
                std::vector<Up> ups, const Ops& ops)
      : base_(std::move(base)), down_(std::move(down)), ups_(std::move(ups)), ops_(&ops) {}

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override {
    const Tensor low = down_->multiply(inputs, {});
    std::vector<Addend> addends;
    addends.reserve(ups_.size());
    for (const auto& [matrix, ranks, outputs] : ups_) {
      addends.push_back(
          {matrix.get(), low.slice(1, ranks.first, ranks.last), outputs.first, outputs.size()});
    }
    return base_->multiply_and_add(inputs, addends, epilogue, *ops_);
  }

 private:
  std::shared_ptr<const Matrix> base_;
  std::unique_ptr<Matrix> down_;  // of all the segments
  std::vector<Up> ups_;
  const Ops* ops_;
};

}  // namespace

TableShare AdaptedLoader::table(const std::string& path, int64_t rows, int64_t width) {
  if (!base_->tables.contains(path) || adapted_->changes(path)) {
    return ShardLoader::table(path, rows, width);
  }
  channels(path, width);  // so that its rule counts as used
  return base_->tables.at(path);
}

std::shared_ptr<const Matrix> AdaptedLoader::full_rank_matrix(const MatrixShard& shard) {
  const std::vector<std::string>& paths = shard.spec().paths;
  const bool is_changed = std::ranges::any_of(paths, [&](const std::string& path) {
    return adapted_->changes(path) || adapted_->changes(path + ".bias");
  });
  return is_changed || !base_->matrices.contains(paths.front()) ? ShardLoader::local_matrix(shard)
                                                                : base_->matrices.at(paths.front());
}

std::unique_ptr<Matrix> AdaptedLoader::hold(const StoredMatrix& stored,
                                            std::vector<int64_t> input_widths,
                                            Quantization quantization) {
  return store().hold({[&] { return stored; }, std::move(input_widths), quantization});
}

// Under TP, a row split divides the down factor, and the sum that follows covers both products.
std::shared_ptr<const Matrix> AdaptedLoader::local_matrix(const MatrixShard& shard) {
  const MatrixSpec& spec = shard.spec();
  StoredMatrix down;
  std::vector<Up> ups;
  int64_t ranks = 0;
  for (int64_t index = 0; index < std::ssize(spec.paths); ++index) {
    const auto factors =
        adapted_->take_factors(spec.paths[index], spec.output_width, total_of(spec.input_widths));
    if (!factors) {
      continue;
    }
    const std::vector<StoredRows> pieces = shard.own_columns({factors->down});
    down.pieces.insert(down.pieces.end(), pieces.begin(), pieces.end());
    down.across = pieces.size();
    const StoredRows up = shard.own_rows({factors->up});
    const Tensor bias = factors->bias.defined() ? shard.bias(factors->bias) : Tensor();
    ups.push_back({hold({{up}, 1, bias}),
                   {ranks, ranks + up.width()},
                   {index * up.height(), (index + 1) * up.height()}});
    ranks += up.width();
  }
  std::shared_ptr<const Matrix> base = full_rank_matrix(shard);
  if (ups.empty()) {
    return base;
  }
  // Its input may come quantised already.
  return std::make_shared<AdaptedMatrix>(
      std::move(base), hold(down, shard.input_widths(), quantization(spec.paths.front())),
      std::move(ups), ops());
}

}  // namespace weft
