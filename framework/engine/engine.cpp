#include "framework/engine/engine.h"

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <c10/core/InferenceMode.h>

#include <chrono>

#include "framework/sampling/finite.h"

namespace weft {

template <class Kind>
const Kind& Engine::component(const std::string& name) const {
  const auto* found = dynamic_cast<const Kind*>(loaded_.at(name).component.get());
  if (found == nullptr) {
    const ModelFolder& folder = blueprint_->folder();
    throw InputError(folder.index_file(), ": ", name, ": a ", folder.class_of(name),
                     " cannot serve as this");
  }
  return *found;
}

Engine::Engine(const Blueprint& blueprint, Hardware hardware, Observer& observer)
    : blueprint_(&blueprint), hardware_(std::move(hardware)) {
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
    loaded_[planned.name] = {planned.make(planned.config, Weights(loader)), planned.dtype};
    weight_bytes_ += loader.loaded_bytes();
    if (planned.role == Role::transformer) {
      denoiser_.experts.push_back(
          {planned.name, &component<Transformer>(planned.name), planned.cp_plan});
      denoiser_.placement = placement;
      denoiser_.group = mesh.ulysses;
    }
  }
  TORCH_CHECK(!denoiser_.experts.empty(), blueprint.pipeline_class(), " names no transformer");
  hardware_.device->release_buffers();
}

EncodedText Engine::encode_text(const std::string& encoder, std::span<const int64_t> ids) const {
  EncodedText encoded = component<TextEncoder>(encoder).encode(ids);
  require_finite(all_finite(encoded.tokens), encoder + ", while encoding the prompt",
                 loaded_.at(encoder).dtype);
  return encoded;
}

Tensor Engine::decode(const std::string& autoencoder, const Tensor& latents) const {
  Tensor decoded = component<Autoencoder>(autoencoder).decode(latents);
  require_finite(all_finite(decoded), autoencoder + ", while decoding",
                 loaded_.at(autoencoder).dtype);
  return decoded;
}

void Engine::decode_clip(const std::string& autoencoder, const LatentClip& clip, Noise& noise,
                         const FrameSink& sink) const {
  component<VideoAutoencoder>(autoencoder).decode(clip, noise, [&](const Tensor& frames) {
    require_finite(all_finite(frames), autoencoder + ", while decoding",
                   loaded_.at(autoencoder).dtype);
    sink(frames);
  });
}

double Engine::timed(int threads, const std::function<void()>& phase) const {
  if (threads != at::get_num_threads()) {
    at::set_num_threads(threads);
  }
  const auto start = std::chrono::steady_clock::now();
  phase();
  hardware_.device->synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Result Engine::generate(const Order& order, Observer& observer) const {
  const c10::InferenceMode inference;
  const Mesh& mesh = hardware_.mesh;
  const Task& task = *order.task;
  Result result;

  observer.begin("encoding");
  std::vector<NamedTensors> branches;
  result.seconds.encode = timed(mesh.leads() ? hardware_.solo_threads : hardware_.threads, [&] {
    branches =
        mesh.world.broadcast(mesh.leads() ? task.encode(*this) : branches, hardware_.processor);
  });

  Tensor latents;
  SeededNoise noise(order.draw, denoiser_.placement);
  result.seconds.denoise = timed(hardware_.threads, [&] {
    Warnings already_given;
    const auto scheduler =
        blueprint_->make_scheduler()(order.scheduler, task.schedule(), already_given);
    latents = denoiser_.run(task, branches, *scheduler, noise, observer);
  });

  if (mesh.leads()) {
    observer.begin("decoding");
    result.seconds.decode = timed(hardware_.solo_threads, [&] {
      std::vector<Tensor> parts;
      task.stream(*this, latents, noise, [&](const Tensor& part) { parts.push_back(part); });
      const Tensor frames = at::cat(parts).to(at::kFloat).permute({0, 2, 3, 1});
      result.media = {.latents = latents.unsqueeze(0).cpu(),
                      .pixels = frames.mul(0.5).add_(0.5).clamp_(0, 1).contiguous().cpu()};
    });
  }
  return result;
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
