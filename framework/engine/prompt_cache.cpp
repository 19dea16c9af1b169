#include "framework/engine/prompt_cache.h"

namespace weft {
namespace {

constexpr size_t kMostBytes = size_t{128} << 20;
constexpr size_t kMostEntries = 256;

Tensor copy_on(at::Device device, const Tensor& x) {
  return x.defined() ? x.to(device, x.scalar_type(), /*non_blocking=*/false, /*copy=*/true) : x;
}

}  // namespace

Tensor copy_on_host(const Tensor& x) {
  return copy_on(x.defined() && x.is_meta() ? at::kMeta : at::kCPU, x);
}

EncodedText PromptCache::get(const Key& key, at::Device device,
                             const std::function<EncodedText()>& encode) {
  if (const auto known = std::ranges::find(entries_, key, &Entry::key); known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    return {copy_on(device, known->text.tokens), copy_on(device, known->text.pooled)};
  }
  EncodedText text = encode();
  entries_.push_front({key, {copy_on_host(text.tokens), copy_on_host(text.pooled)}});
  bytes_ += text.tokens.nbytes();
  for (; bytes_ > kMostBytes || entries_.size() > kMostEntries; entries_.pop_back()) {
    bytes_ -= entries_.back().text.tokens.nbytes();
  }
  return text;
}

}  // namespace weft
