#include "framework/calibration/similarity.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/avg_pool2d.h>

#include <cmath>

namespace weft {
namespace {

constexpr double kRange = 255;
constexpr int64_t kWindow = 7;

Tensor window_means(const Tensor& planes) {
  return at::avg_pool2d(at::avg_pool2d(planes, {kWindow, 1}, 1), {1, kWindow}, 1);
}

/// Wang, Bovik, Sheikh and Simoncelli's index, with sample variances.
double ssim_of(const Tensor& x, const Tensor& y) {
  constexpr double kMeanFloor = 0.01 * kRange * 0.01 * kRange;
  constexpr double kSpreadFloor = 0.03 * kRange * 0.03 * kRange;
  constexpr double kUnbias = kWindow * kWindow / (kWindow * kWindow - 1.0);
  const Tensor mean_x = window_means(x);
  const Tensor mean_y = window_means(y);
  const Tensor product = mean_x * mean_y;
  const Tensor squares = mean_x * mean_x + mean_y * mean_y;
  const Tensor covariance = kUnbias * (window_means(x * y) - product);
  const Tensor variances = kUnbias * (window_means(x * x + y * y) - squares);
  return ((2 * product + kMeanFloor) * (2 * covariance + kSpreadFloor) /
          ((squares + kMeanFloor) * (variances + kSpreadFloor)))
      .mean()
      .item<double>();
}

}  // namespace

Similarity similarity_of(std::span<const Tensor> frames, std::span<const Tensor> references) {
  TORCH_CHECK(frames.size() == references.size(), "the clips differ in length");
  const auto planes = [](const Tensor& frame) {
    return frame.permute({2, 0, 1}).to(at::kDouble).contiguous();
  };
  double ssim = 0;
  double squared_error = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    const Tensor x = planes(frames[i]);
    const Tensor y = planes(references[i]);
    ssim += ssim_of(x, y);
    squared_error += (x - y).square().mean().item<double>();
  }
  const auto count = static_cast<double>(frames.size());
  return {ssim / count, 10 * std::log10(kRange * kRange * count / squared_error)};
}

}  // namespace weft
