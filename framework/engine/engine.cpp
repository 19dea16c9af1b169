#include "framework/engine/engine.h"

#include <ATen/Parallel.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/InferenceMode.h>

#include <chrono>

#include "framework/engine/submodules.h"

namespace weft {
namespace {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// [3, height, width] in about -1..1, as a PixelSink takes it.
Tensor for_pixel_sink(const Tensor& frame) {
  return frame.to(at::kFloat).permute({1, 2, 0}).mul(0.5).add_(0.5).clamp_(0, 1).contiguous().cpu();
}

std::vector<NamedTensors> copies_on_host(std::vector<NamedTensors> branches) {
  for (NamedTensors& branch : branches) {
    for (auto& [name, tensor] : branch) {
      tensor = copy_on_host(tensor);
    }
  }
  return branches;
}

size_t bytes_in(const std::vector<NamedTensors>& branches) {
  size_t sum = 0;
  for (const NamedTensors& branch : branches) {
    for (const auto& [name, tensor] : branch) {
      sum += tensor.nbytes();
    }
  }
  return sum;
}

}  // namespace

Engine::Engine(const Blueprint& blueprint, const Layout& layout, const Resources& resources,
               Observer& observer)
    : blueprint_(&blueprint), resources_(resources) {
  const c10::InferenceMode inference;
  at::set_num_threads(resources.threads);
  const auto release = [device = resources.device] { device->release_buffers(); };
  state_ = std::make_unique<State>(State{
      {blueprint.folder(), blueprint.components(), layout, resources.site, release, observer}});
}

double Engine::timed(Role role, const std::function<void()>& phase) const {
  const bool alone = mesh().leads() && state_->loaded.ranks_of(role) == 1;
  const int threads = alone ? resources_.solo_threads : resources_.threads;
  if (threads != at::get_num_threads()) {
    at::set_num_threads(threads);
  }
  return seconds_of([&] {
    phase();
    resources_.device->synchronize();
  });
}

double Engine::encode(const Order& order, std::vector<NamedTensors>& conditioning,
                      Observer& observer) const {
  if (const auto known = state_->ahead.find(order.task); known != state_->ahead.end()) {
    conditioning = copies_on_host(known->second.conditioning);
    return std::exchange(known->second.seconds, 0);
  }
  return timed(Role::text_encoder, [&] {
    conditioning = order.task->encode(Submodules(state_->loaded, state_->prompts, observer));
  });
}

void Engine::encode_ahead(std::span<const Order> orders, Observer& observer) const {
  constexpr size_t kMostBytes = size_t{256} << 20;
  auto& ahead = state_->ahead;
  if (state_->loaded.offload() == Offload::none || orders.empty() ||
      ahead.contains(orders.front().task)) {
    return;
  }
  const c10::InferenceMode inference;
  observer.begin("encoding");
  ahead.clear();
  size_t bytes = 0;
  for (auto order = orders.begin(); order != orders.end() && bytes < kMostBytes; ++order) {
    if (!ahead.contains(order->task)) {
      state_->loaded.adapt(order->adapters, observer);
      std::vector<NamedTensors> conditioning;
      const double seconds = encode(*order, conditioning, observer);
      bytes += bytes_in(conditioning);
      ahead[order->task] = {copies_on_host(conditioning), seconds};
    }
  }
}

Denoised Engine::denoise(const Order& order, Observer& observer) const {
  const c10::InferenceMode inference;
  const Task& task = *order.task;
  const at::ScalarType dtype = drawing_component(blueprint_->components()).dtype;
  Denoised result{{}, SeededNoise(order.draw, {resources_.site.processor, dtype}), {}};
  const auto scheduler = scheduler_of(order, *blueprint_);

  observer.begin("encoding");
  result.seconds.adapt = seconds_of([&] { state_->loaded.adapt(order.adapters, observer); });
  const Submodules submodules(state_->loaded, state_->prompts, observer);
  Encoded encoded;
  result.seconds.encode = encode(order, encoded.conditioning, observer);
  result.seconds.encode += timed(Role::autoencoder, [&] {
    encoded.start = task.start(submodules, result.noise, first_sigma(scheduler.get()));
  });
  result.seconds.denoise = timed(Role::transformer, [&] {
    Tensor latents = encoded.start.latents;
    if (scheduler) {
      const Stacks stacks = state_->loaded.stacks(observer);
      Denoiser denoiser(stacks, mesh(), task, encoded, *scheduler, order.cache.get(), result.noise,
                        observer);
      latents = denoiser.run();
      result.skipped = denoiser.skipped_steps();
    }
    result.latents = task.final_latents(latents);
  });
  return result;
}

Denoised Engine::restore(const Order& order, const Tensor& latents, at::ScalarType dtype,
                         const std::string& noise_state) const {
  const c10::InferenceMode inference;
  // A decoder may draw noise too. Without its state, the draws of plain steps are made again.
  SeededNoise noise(order.draw, {resources_.site.processor, dtype});
  if (!noise_state.empty()) {
    noise.resume(noise_state);
  } else if (const auto scheduler = scheduler_of(order, *blueprint_)) {
    const Tensor zeros = at::zeros_like(order.task->initial_latents(noise));
    for (int64_t step = 0; step < std::ssize(scheduler->timesteps()); ++step) {
      scheduler->step(step, zeros, zeros, noise);
    }
  }
  return {latents.to(resources_.site.processor), noise, {}};
}

void Engine::decode(const Order& order, Denoised& denoised, const PixelSink& sink,
                    Observer& observer) const {
  const c10::InferenceMode inference;
  const auto stream = [&](const FrameSink& take) {
    return timed(Role::autoencoder, [&] {
      order.task->stream(Submodules(state_->loaded, state_->prompts, observer), denoised.latents,
                         denoised.noise, take);
    });
  };
  if (!mesh().leads()) {
    if (mesh().rank() < state_->loaded.ranks_of(Role::autoencoder)) {
      stream([](const Tensor& /*frames*/) {});
    }
    return;
  }
  const Extent extent = order.task->extent();
  const std::vector<int64_t> shape = {3, extent.height, extent.width};
  int64_t done = 0;
  double in_sink = 0;
  const auto take = [&](const Tensor& frames) {
    for (const Tensor& frame : frames.unbind()) {
      TORCH_CHECK(frame.sizes() == shape && done < extent.frames, "expected ", extent.frames,
                  " frames of ", at::IntArrayRef(shape), " from the decoder; frame ", done + 1,
                  " is ", frame.sizes());
      const Tensor pixels = for_pixel_sink(frame);
      in_sink += seconds_of([&] { sink(pixels); });
      observer.decoded("frame", ++done, extent.frames);
      if (done < extent.frames) {  // a result that is whole is worth keeping
        observer.poll();
      }
    }
  };
  observer.begin("decoding");
  observer.decoded("frame", 0, extent.frames);
  const double seconds = stream(take);
  TORCH_CHECK(done == extent.frames, "expected ", extent.frames, " frames from the decoder, found ",
              done);
  denoised.seconds.decode = seconds - in_sink;
}

std::vector<RankUsage> Engine::usage() const {
  const Group world = mesh().world();
  const Tensor own = at::tensor(
      {state_->loaded.weight_bytes(), resources_.device->peak_bytes(), mesh().sent_bytes()});
  std::vector<RankUsage> ranks;
  for (const Tensor& row :
       world.gather(own.unsqueeze(0), 0, std::vector<int64_t>(world.size(), 1)).unbind()) {
    ranks.push_back({row[0].item<int64_t>(), row[1].item<int64_t>(), row[2].item<int64_t>()});
  }
  return ranks;
}

}  // namespace weft
