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
};

struct Extent {
  int64_t width = 0;
  int64_t height = 0;
  int64_t frames = 1;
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
  /// Combines the branches' predictions.
  virtual Tensor guide(std::span<const Tensor> predictions) const = 0;
  /// Returns [frames, 3, height, width] in -1..1.
  virtual Tensor decode(const Components& components, const Tensor& latents) const = 0;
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
  /// Reads and checks every key that the pipeline knows. The host refuses the others.
  virtual std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const = 0;
};

}  // namespace weft
