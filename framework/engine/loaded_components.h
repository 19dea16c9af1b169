#pragma once

#include "framework/decoding/tiled_decode.h"
#include "framework/engine/blueprint.h"
#include "framework/sampling/observer.h"

namespace weft {

/// The components that one rank holds, by name. The folder and the plans outlive it.
class LoadedComponents {
 public:
  explicit LoadedComponents(const ModelFolder& folder) : folder_(&folder) {}

  void add(const PlannedComponent& plan, std::unique_ptr<Component> component) {
    entries_[plan.name] = {&plan, std::move(component)};
  }
  const PlannedComponent& plan(const std::string& name) const { return *entries_.at(name).plan; }

  template <class Kind>
  const Kind& get(const std::string& name) const {
    const auto* found = dynamic_cast<const Kind*>(entries_.at(name).component.get());
    if (found == nullptr) {
      throw InputError(folder_->index_file(), ": ", name, ": a ", folder_->class_of(name),
                       " cannot serve as this");
    }
    return *found;
  }

 private:
  struct Entry {
    const PlannedComponent* plan;
    std::unique_ptr<Component> component;
  };

  const ModelFolder* folder_;
  std::map<std::string, Entry> entries_;
};

/// The components as a task sees them: results are checked for NaN, and decoded in tiles if the job
/// asks for that.
class CheckedComponents : public Components {
 public:
  CheckedComponents(const LoadedComponents& loaded, Observer& observer)
      : loaded_(&loaded), observer_(&observer) {}

  EncodedText encode_text(const std::string& encoder, std::span<const int64_t> ids) const override;
  Tensor decode(const std::string& autoencoder, const Tensor& latents) const override;
  void decode_clip(const std::string& autoencoder, const LatentClip& clip, Noise& noise,
                   const FrameSink& sink) const override;

 private:
  void run_decoder(const std::string& name, const ClipDecoder& decoder, const LatentClip& clip,
                   const FrameSink& sink) const;

  const LoadedComponents* loaded_;
  Observer* observer_;
};

}  // namespace weft
