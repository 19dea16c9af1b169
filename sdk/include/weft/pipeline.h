#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/component.h"
#include "weft/scheduler.h"
#include "weft/settings.h"

namespace weft {

/// What can be known of a model without its weights. Names are those of model_index.json.
class ModelInfo {
 public:
  virtual ~ModelInfo() = default;
  /// model_index.json, which holds the pipeline's own config.
  virtual Settings index() const = 0;
  virtual bool has(const std::string& component) const = 0;
  virtual Settings config(const std::string& component) const = 0;
  virtual std::shared_ptr<const Tokenizer> tokenizer(const std::string& name) const = 0;
};

/// A model's loaded components.
class Components {
 public:
  virtual ~Components() = default;
  /// The host checks the results of these for NaN, under the component's name.
  virtual EncodedText encode_text(const std::string& encoder,
                                  std::span<const int64_t> ids) const = 0;
  virtual Tensor decode(const std::string& autoencoder, const Tensor& latents) const = 0;
  virtual void decode_clip(const std::string& autoencoder, const LatentClip& clip, Noise& noise,
                           const FrameSink& sink) const = 0;
};

struct Extent {
  int64_t width = 0;
  int64_t height = 0;
  int64_t frames = 1;
  double frame_rate = 0;  // of a video; a picture has none
};

/// One valid request, as its pipeline understands it. The host calls these in order.
class Task {
 public:
  virtual ~Task() = default;
  virtual Extent extent() const = 0;
  virtual Schedule schedule() const = 0;
  /// The transformer's conditioning for each branch: positive, then negative if guidance needs it.
  /// The host moves it to the device.
  virtual std::vector<NamedTensors> encode(const Components& components) const = 0;
  virtual Tensor initial_latents(Noise& noise) const = 0;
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

/// Decides a component's number format and the ranks that hold it.
enum class Role : std::uint8_t { text_encoder, transformer, autoencoder };

struct ComponentUse {
  std::string name;
  Role role;
};

class Pipeline {
 public:
  virtual ~Pipeline() = default;
  virtual std::vector<ComponentUse> components() const = 0;
  /// The publisher's request keys, for a run with no job file.
  virtual std::map<std::string, double> recommended_settings() const = 0;
  /// Those of them that are text, such as a negative prompt.
  virtual std::map<std::string, std::string> recommended_texts() const { return {}; }
  /// Reads and checks every key that the pipeline knows. The host refuses the others.
  virtual std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const = 0;
};

}  // namespace weft
