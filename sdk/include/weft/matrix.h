#pragma once

#include <span>
#include <vector>

#include "weft/activation.h"
#include "weft/packing.h"
#include "weft/quantization.h"
#include "weft/tensor.h"

namespace weft {

class Ops;

/// What precedes a product, row by row, so that a kernel can do it as it quantises the rows.
struct Prologue {
  enum class Norm : std::uint8_t {
    none,
    layer,      // Ops::layer_norm
    modulated,  // Ops::norm_modulate, whose scale is the gain
    rms,        // Ops::rms_affine
  };

  Norm norm = Norm::none;
  Tensor gain = {};
  Tensor shift = {};
  double eps = 0;
  Activation activation = Activation::none;
};

/// What follows a product and its bias, so that a kernel can do it while the result is in cache.
struct Epilogue {
  Activation activation = Activation::none;
  Tensor residual = {};  // [rows, outputs]; if defined, the result is added to it in place
  Tensor gate = {};      // [outputs]; if defined, scales the result before that addition
  Tensor room = {};      // contiguous [rows, outputs]; a hint that the result would best lie there
};

class Matrix;

/// A further product, which is added to some of a product's outputs: an adapter's.
struct Addend {
  const Matrix* matrix;
  Tensor input;
  int64_t first;  // output
  int64_t outputs;
};

/// A weight and its bias, in whatever layout, number format and shard the host chose.
class Matrix {
 public:
  virtual ~Matrix() = default;
  /// `inputs` are [rows, width] and stand side by side. Returns [rows, outputs].
  virtual Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const = 0;
  /// The same, with addends before the epilogue. `ops` made their matrices.
  virtual Tensor multiply_and_add(std::span<const Tensor> inputs, std::span<const Addend> addends,
                                  const Epilogue& epilogue, const Ops& ops) const;
};

/// Rows of a weight as a file packs them.
struct PackedRows {
  Tensor bytes;  // uint8 [rows, whole blocks]; the rows may lie apart
  Packing packing;
  Tensor scales = {};  // float32 [rows], contiguous and on the same device, or undefined

  int64_t width() const {
    return bytes.size(1) / block_size(packing).bytes * block_size(packing).values;
  }
};

/// The values that a Matrix is made from. On the host they may lie in a mapped file, so a Matrix
/// copies those.
struct MatrixValues {
  std::vector<Tensor> row_blocks;                  // each [some outputs, inputs]
  Tensor bias = {};                                // [outputs], or undefined
  Quantization quantization = Quantization::none;  // of the row blocks
};

/// The plain definition of a Matrix, which runs on any device.
class PlainMatrix : public Matrix {
 public:
  PlainMatrix(const MatrixValues& values, Placement placement, const Ops& ops);
  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;

 protected:
  const Tensor& weight() const { return weight_; }
  const Tensor& bias() const { return bias_; }

 private:
  const Ops* ops_;
  Tensor weight_;
  Tensor bias_;
};

}  // namespace weft
