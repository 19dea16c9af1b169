#include "framework/calibration/trials.h"

#include <ATen/ops/tensor.h>

#include "framework/media/result_file.h"
#include "framework/sampling/finite.h"

namespace weft {

Trials::Trials(const Engine& engine, const std::vector<Order>& samples, Observer& observer)
    : engine_(&engine), observer_(&observer) {
  for (const Order& order : samples) {
    engine.forget_prompts();  // a whole run is timed
    exact_.push_back(run(order, nullptr));
  }
}

Trials::Result Trials::run(Order order, const Cache& cache) const {
  order.cache = cache;
  std::optional<Denoised> denoised;
  try {
    denoised = engine_->denoise(order, *observer_);
  } catch (const NotFinite&) {  // on every rank. An extrapolation may overflow.
    if (!cache) {
      throw;
    }
    return {std::move(order), {}, {}};
  }
  std::vector<Tensor> frames;
  const auto keep = [&](const Tensor& pixels) { frames.push_back(to_bytes(pixels)); };
  engine_->decode(order, *denoised, keep, *observer_);
  return {std::move(order), std::move(frames), denoised->seconds};
}

Similarity Trials::compare(const Result& cached, const Result& exact) const {
  const Similarity own = engine_->mesh().leads() && !cached.frames.empty()
                             ? similarity_of(cached.frames, exact.frames)
                             : Similarity{0, 0};
  const Tensor shared = engine_->mesh().world().sum(at::tensor({own.ssim, own.psnr}, at::kDouble));
  return {shared[0].item<double>(), shared[1].item<double>()};
}

double Trials::lowest_ssim(const Cache& cache, double floor) {
  double lowest = 1;
  for (auto sample = exact_.begin(); sample != exact_.end() && lowest >= floor; ++sample) {
    if (const double ssim = compare(run(sample->order, cache), *sample).ssim; ssim < lowest) {
      lowest = ssim;
      std::rotate(exact_.begin(), sample, sample + 1);  // the hardest ends the next trial soonest
    }
  }
  return lowest;
}

Measurement Trials::measure(const Cache& cache) const {
  const auto count = static_cast<double>(exact_.size());
  const auto whole = [](const Seconds& each) { return each.encode + each.denoise + each.decode; };
  Measurement result{{0, 0}, 1, 0, 0};
  for (const Result& exact : exact_) {
    engine_->forget_prompts();
    const Result cached = run(exact.order, cache);
    const Similarity similarity = compare(cached, exact);
    result.mean.ssim += similarity.ssim / count;
    result.mean.psnr += similarity.psnr / count;
    result.lowest_ssim = std::min(result.lowest_ssim, similarity.ssim);
    result.denoising_gain += exact.seconds.denoise / cached.seconds.denoise / count;
    result.whole_gain += whole(exact.seconds) / whole(cached.seconds) / count;
  }
  return result;
}

}  // namespace weft
