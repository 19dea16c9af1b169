#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/component.h"
#include "weft/picture.h"
#include "weft/scheduler.h"
#include "weft/settings.h"
#include "weft/start.h"

namespace weft {

/// The name of one of a job's ControlNets: "controlnet", "controlnet_2" and so on.
inline std::string controlnet_name(size_t index) {
  return index == 0 ? "controlnet" : concat("controlnet_", index + 1);
}

/// What can be known of a model without its weights. Names are those of model_index.json, and of
/// the job's ControlNets. It outlives the pipeline.
class ModelInfo {
 public:
  virtual ~ModelInfo() = default;
  /// model_index.json, which holds the pipeline's own config.
  virtual Settings index() const = 0;
  virtual bool has(const std::string& component) const = 0;
  virtual Settings config(const std::string& component) const = 0;
  virtual std::shared_ptr<const Tokenizer> tokenizer(const std::string& name) const = 0;

  // The files under a request's key, which must be one of those that docs/inputs.md lists.
  /// One picture, a list of up to `most`, or none.
  virtual std::vector<std::shared_ptr<const Picture>> pictures(const Settings& request,
                                                               const std::string& key,
                                                               size_t most) const = 0;
  /// Exactly one.
  std::shared_ptr<const Picture> picture(const Settings& request, const std::string& key) const {
    if (!request.find<std::string>(key)) {
      throw request.missing(key, "a picture");
    }
    return pictures(request, key, 1).front();
  }
  /// One, or null.
  std::shared_ptr<const Picture> optional_picture(const Settings& request,
                                                  const std::string& key) const {
    return request.find<std::string>(key) ? picture(request, key) : nullptr;
  }
  /// A clip, a list of pictures, or null. Frames past `most_frames` are not counted.
  virtual std::shared_ptr<const Clip> clip(const Settings& request, const std::string& key,
                                           int64_t most_frames) const = 0;
  virtual std::optional<StoredLatents> latents(const Settings& request,
                                               const std::string& key) const = 0;
};

/// A model's loaded components.
class Components {
 public:
  virtual ~Components() = default;
  /// The host checks the results of these for NaN, under the component's name.
  virtual EncodedText encode_text(const std::string& encoder,
                                  std::span<const int64_t> ids) const = 0;
  /// The frames may be on the host.
  virtual Encoding encode_frames(const std::string& autoencoder,
                                 const FrameSource& frames) const = 0;
  Encoding encode_picture(const std::string& autoencoder, const Tensor& pixels) const {
    return encode_frames(autoencoder, FrameSource::of({pixels}));
  }
  virtual Tensor decode(const std::string& autoencoder, const Tensor& latents) const = 0;
  virtual void decode_clip(const std::string& autoencoder, const LatentClip& clip, Noise& noise,
                           const FrameSink& sink) const = 0;

  /// Any other work of an encoder or an autoencoder of this kind, before the first step.
  template <class Kind>
  Tensor use(const std::string& component, const std::function<Tensor(const Kind&)>& work) const {
    return run(component,
               [&](const Component& any) { return work(dynamic_cast<const Kind&>(any)); });
  }
  /// Where the inputs of that work belong.
  virtual at::Device device() const = 0;

 private:
  virtual Tensor run(const std::string& component,
                     const std::function<Tensor(const Component&)>& work) const = 0;
};

/// One valid request, as its pipeline understands it. The host calls these in order.
class Task {
 public:
  virtual ~Task() = default;
  virtual Extent extent() const = 0;
  /// It has no steps if the pipeline has no transformer.
  virtual Schedule schedule() const = 0;
  /// The transformer's conditioning for each branch: positive, then negative if guidance needs it.
  /// The host moves it to the device.
  virtual std::vector<NamedTensors> encode(const Components& components) const = 0;
  /// Pure noise.
  virtual Tensor initial_latents(Noise& noise) const = 0;
  /// `sigma` is the noise level before the first step.
  virtual Start start(const Components& /*components*/, Noise& noise, double /*sigma*/) const {
    return {initial_latents(noise)};
  }
  /// Which transformer takes the step, counted in the order of Pipeline::components().
  /// `noise_level` is the timestep, from 1 down to 0.
  virtual size_t expert(double /*noise_level*/) const { return 0; }
  /// Combines the branches' predictions.
  virtual Tensor guide(std::span<const Tensor> predictions) const = 0;
  /// The same, for a task whose experts are not guided alike.
  virtual Tensor guide_expert(size_t /*expert*/, std::span<const Tensor> predictions) const {
    return guide(predictions);
  }
  /// The last step's latents as diffusers returns them, less the batch axis. These are what is
  /// saved, and what is decoded.
  virtual Tensor final_latents(const Tensor& latents) const { return latents; }
  /// Returns [frames, 3, height, width] in -1..1.
  virtual Tensor decode(const Components& components, const Tensor& latents) const {
    return components.decode("vae", latents);
  }
  /// Takes the place of decode() where frames come one by one. `noise` goes on from the last step.
  virtual void stream(const Components& components, const Tensor& latents, Noise& /*noise*/,
                      const FrameSink& sink) const {
    sink(decode(components, latents));
  }
};

/// Decides a component's number format and the ranks that hold it. An encoder of pictures counts as
/// a text encoder.
enum class Role : std::uint8_t { text_encoder, transformer, autoencoder, controlnet };

struct ComponentUse {
  std::string name;
  Role role;
  std::vector<std::string> extras = {};  // parts that are loaded only on request, such as "encoder"
};

/// An autoencoder's extras.
inline std::vector<std::string> encoder_if(bool needed) {
  return needed ? std::vector<std::string>{"encoder"} : std::vector<std::string>();
}

class Pipeline {
 public:
  virtual ~Pipeline() = default;
  virtual std::vector<ComponentUse> components() const = 0;
  /// The same, less any extras that this request does not need.
  virtual std::vector<ComponentUse> components_for(const Settings& /*request*/) const {
    return components();
  }
  /// The publisher's request keys, for a run with no job file.
  virtual std::map<std::string, double> recommended_settings() const = 0;
  /// Those of them that are text, such as a negative prompt.
  virtual std::map<std::string, std::string> recommended_texts() const { return {}; }
  /// The class of the pipeline that takes this request instead, where the job names none. It has
  /// the same folder.
  virtual std::optional<std::string> sibling_for(const Settings& /*request*/) const {
    return std::nullopt;
  }
  /// Reads and checks every key that the pipeline knows. The host refuses the others.
  virtual std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const = 0;
};

}  // namespace weft
