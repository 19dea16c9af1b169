#include "framework/engine/engine.h"

#include <ATen/Parallel.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/InferenceMode.h>

#include <chrono>

namespace weft {
namespace {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// [3, height, width] in about -1..1, as a PixelSink takes it.
Tensor to_pixels(const Tensor& frame) {
  return frame.to(at::kFloat).permute({1, 2, 0}).mul(0.5).add_(0.5).clamp_(0, 1).contiguous().cpu();
}

}  // namespace

Engine::Engine(const Blueprint& blueprint, Hardware hardware, Observer& observer)
    : blueprint_(&blueprint), hardware_(std::move(hardware)), loaded_(blueprint.folder()) {
  const c10::InferenceMode inference;
  const Mesh& mesh = hardware_.mesh;
  at::set_num_threads(hardware_.threads);
  for (const PlannedComponent& planned : blueprint.components()) {
    if (planned.role != Role::transformer && !mesh.leads()) {
      continue;
    }
    observer.begin("loading " + planned.name);
    const Placement placement{hardware_.processor, planned.dtype};
    ShardLoader loader(*planned.source, *hardware_.ops, placement, {planned.tp_plan, mesh.tensor},
                       planned.attention);
    loader.on_read([&] { observer.poll(); });
    loaded_.add(planned, planned.make(planned.config, Weights(loader)));
    weight_bytes_ += loader.loaded_bytes();
    if (planned.role == Role::transformer) {
      denoiser_.experts.push_back(
          {planned.name, &loaded_.get<Transformer>(planned.name), planned.cp_plan});
      denoiser_.placement = placement;
      denoiser_.group = mesh.ulysses;
    }
  }
  hardware_.device->release_buffers();
}

std::unique_ptr<Scheduler> Engine::scheduler_for(const Order& order) const {
  Warnings already_given;
  return blueprint_->make_scheduler()(order.scheduler, order.task->schedule(), already_given);
}

double Engine::timed(int threads, const std::function<void()>& phase) const {
  if (threads != at::get_num_threads()) {
    at::set_num_threads(threads);
  }
  return seconds_of([&] {
    phase();
    hardware_.device->synchronize();
  });
}

Denoised Engine::denoise(const Order& order, Observer& observer) const {
  TORCH_CHECK(!denoiser_.experts.empty(), blueprint_->pipeline_class(), " names no transformer");
  const c10::InferenceMode inference;
  const Mesh& mesh = hardware_.mesh;
  const Task& task = *order.task;
  Denoised result{{}, SeededNoise(order.draw, denoiser_.placement), {}};

  observer.begin("encoding");
  std::vector<NamedTensors> branches;
  result.seconds.encode = timed(mesh.leads() ? hardware_.solo_threads : hardware_.threads, [&] {
    branches = mesh.world.broadcast(
        mesh.leads() ? task.encode(CheckedComponents(loaded_, observer)) : branches,
        hardware_.processor);
  });
  result.seconds.denoise = timed(hardware_.threads, [&] {
    result.latents = denoiser_.run(task, branches, *scheduler_for(order), result.noise, observer);
  });
  return result;
}

Denoised Engine::restore(const Order& order, const Tensor& latents, at::ScalarType dtype) const {
  const c10::InferenceMode inference;
  // A decoder may draw noise too, so the draws before it are made again. Values do not affect them.
  SeededNoise noise(order.draw, {hardware_.processor, dtype});
  const Tensor zeros = at::zeros_like(order.task->initial_latents(noise));
  const auto scheduler = scheduler_for(order);
  const int64_t steps = std::ssize(scheduler->timesteps());
  for (int64_t step = 0; step < steps; ++step) {
    scheduler->step(step, zeros, zeros, noise);
  }
  return {latents.to(hardware_.processor), noise, {}};
}

void Engine::decode(const Order& order, Denoised& denoised, const PixelSink& sink,
                    Observer& observer) const {
  if (!hardware_.mesh.leads()) {
    return;
  }
  const c10::InferenceMode inference;
  const Extent extent = order.task->extent();
  const std::vector<int64_t> shape = {3, extent.height, extent.width};
  int64_t done = 0;
  double in_sink = 0;
  const auto take = [&](const Tensor& frames) {
    for (const Tensor& frame : frames.unbind()) {
      TORCH_CHECK(frame.sizes() == shape && done < extent.frames, "expected ", extent.frames,
                  " frames of ", at::IntArrayRef(shape), " from the decoder; frame ", done + 1,
                  " is ", frame.sizes());
      const Tensor pixels = to_pixels(frame);
      in_sink += seconds_of([&] { sink(pixels); });
      observer.decoded("frame", ++done, extent.frames);
      if (done < extent.frames) {  // a result that is whole is worth keeping
        observer.poll();
      }
    }
  };
  observer.begin("decoding");
  observer.decoded("frame", 0, extent.frames);
  const double seconds = timed(hardware_.solo_threads, [&] {
    order.task->stream(CheckedComponents(loaded_, observer), denoised.latents, denoised.noise,
                       take);
  });
  TORCH_CHECK(done == extent.frames, "expected ", extent.frames, " frames from the decoder, found ",
              done);
  denoised.seconds.decode = seconds - in_sink;
}

std::vector<RankUsage> Engine::usage() const {
  const Group& world = hardware_.mesh.world;
  const Tensor own =
      at::tensor({weight_bytes_, hardware_.device->peak_bytes(), hardware_.mesh.sent_bytes()});
  std::vector<RankUsage> ranks;
  for (const Tensor& row :
       world.gather(own.unsqueeze(0), 0, std::vector<int64_t>(world.size(), 1)).unbind()) {
    ranks.push_back({row[0].item<int64_t>(), row[1].item<int64_t>(), row[2].item<int64_t>()});
  }
  return ranks;
}

}  // namespace weft
