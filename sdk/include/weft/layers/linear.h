#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "weft/modulation.h"
#include "weft/weights.h"

namespace weft {

enum class Bias : bool { no, yes };

/// A linear layer. It takes inputs in any number format.
class Linear {
 public:
  Linear(const Weights& weights, int64_t inputs, int64_t outputs, Bias bias = Bias::yes);

  /// Several stored layers as one product, with their outputs side by side: q, k and v.
  static Linear fused(const Weights& weights, const std::vector<std::string>& names, int64_t inputs,
                      int64_t outputs_each, Bias bias = Bias::yes);
  /// One stored layer whose input comes in segments, which need not be concatenated.
  static Linear segmented(const Weights& weights, std::vector<int64_t> inputs, int64_t outputs);
  /// A convolution whose windows do not overlap. window: [channels, sides...], which is the order
  /// of a token's values.
  static Linear from_kernel(const Weights& weights, std::vector<int64_t> window, int64_t outputs,
                            Bias bias = Bias::yes);

  Tensor operator()(const Tensor& x, Activation activation = Activation::none) const;
  /// The rows of `before`, and then the layer's result. Unlike join_rows(), it need not copy that.
  Tensor after(const Tensor& before, const Tensor& x) const;
  /// residual += gate * layer(inputs), in place. An undefined gate is one.
  void add_to(const Tensor& residual, std::initializer_list<Tensor> inputs,
              const Tensor& gate = {}) const;
  /// The same, with the gate of each run of tokens.
  void add_gated(const Tensor& residual, const Tensor& x, const Modulations& by_run) const;

 private:
  explicit Linear(std::shared_ptr<const Matrix> matrix) : matrix_(std::move(matrix)) {}

  std::shared_ptr<const Matrix> matrix_;
};

}  // namespace weft
