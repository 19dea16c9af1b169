#include "framework/engine/blueprint.h"

#include "framework/engine/attention_choice.h"
#include "framework/weights/checkpoint.h"
#include "framework/weights/random_weights.h"

namespace weft {
namespace {

at::ScalarType dtype_for(Role role, const Job& job, const Device& device) {
  if (role == Role::transformer) {
    return job.dtype.value_or(device.preferred_dtype(role));
  }
  // A float32 job is float32 throughout. float16 is not passed on: T5 and VAEs overflow in it.
  const auto asked = role == Role::text_encoder ? job.text_encoder_dtype : job.vae_dtype;
  return asked.value_or(job.dtype == at::kFloat ? at::kFloat : device.preferred_dtype(role));
}

/// Null if random weights are to stand in.
std::shared_ptr<TensorSource> open_checkpoint(const std::filesystem::path& folder,
                                              MissingWeights missing) {
  try {
    return std::make_shared<Checkpoint>(folder);
  } catch (const InputError&) {
    if (missing == MissingWeights::refuse ||
        (missing == MissingWeights::make_random && Checkpoint::find(folder))) {
      throw;
    }
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<Component> PlannedComponent::rehearse(const TpPlan& plan, int64_t degree) const {
  static const Ops plain;
  ShardLoader loader(*source, plain, {at::kMeta, dtype}, {{plan, Group(0, degree)}}, attention);
  auto hollow = make(config, Weights(loader));
  loader.finish();
  return hollow;
}

Blueprint::Blueprint(const Job& job, const Registry& registry, const Device& device,
                     MissingWeights missing, Phases phases)
    : folder_(job.model, registry),
      pipeline_class_(job.pipeline ? *job.pipeline : folder_.pipeline_class()),
      pipeline_(registry.get<PipelineFactory>(
          pipeline_class_, job.pipeline ? "model.pipeline" : folder_.index_file())(folder_)),
      scheduler_config_(folder_.config("scheduler").overridden_by(job.scheduler)),
      make_scheduler_(
          registry.get<SchedulerFactory>(folder_.class_of("scheduler"), folder_.index_file())) {
  for (const auto& [name, role] : pipeline_->components()) {
    if (phases == Phases::decoding && role != Role::autoencoder) {
      continue;
    }
    const std::string class_name = folder_.class_of(name);
    const at::ScalarType dtype = dtype_for(role, job, device);
    const bool denoises = role == Role::transformer;
    PlannedComponent component{
        .name = name,
        .class_name = class_name,
        .role = role,
        .dtype = dtype,
        .config = folder_.config(name),
        .make = registry.get<ComponentFactory>(class_name, folder_.index_file()),
        .source = open_checkpoint(folder_.path() / name, missing),
        .attention = attention_chooser(denoises ? job.attention : Settings(), registry,
                                       {device.type(), dtype})};

    if (!component.source) {
      component.source = std::make_shared<RandomWeights>();
      random_components_.push_back(name);
    }
    const auto hollow = component.rehearse();
    if (role == Role::autoencoder && job.vae.tiled) {
      component.tiles = choose_tiles(job.vae, *hollow, class_name);
    }
    components_.push_back(std::move(component));
  }
}

}  // namespace weft
