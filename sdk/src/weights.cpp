#include "weft/weights.h"

namespace weft {

Weights Weights::operator/(const std::string& name) const {
  Weights inner = *this;
  inner.path_ += path_.empty() ? name : "." + name;
  return inner;
}

Tensor Weights::parameter(const std::string& name, at::IntArrayRef shape) const {
  return loader_->parameter((*this / name).path(), shape);
}

}  // namespace weft
