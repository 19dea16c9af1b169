#include "framework/caching/taylor_series.h"

#include <utility>

namespace weft {

void TaylorSeries::record(int64_t step, Tensor value) {
  std::vector<Tensor> earlier = std::exchange(differences_, {std::move(value)});
  const int64_t gap = step - std::exchange(step_, step);
  // A task may predict twice in one step, which says nothing of a slope.
  earlier.resize(gap > 0 ? std::min(std::ssize(earlier), order_) : 0);
  for (const Tensor& difference : earlier) {
    differences_.push_back(difference.sub_(differences_.back()).div_(-gap));
  }
}

void TaylorSeries::add_to(const Tensor& x, int64_t step) const {
  double factor = 1;
  double degree = 0;
  for (const Tensor& difference : differences_) {
    x.add_(difference, factor);
    factor *= static_cast<double>(step - step_) / ++degree;
  }
}

}  // namespace weft
