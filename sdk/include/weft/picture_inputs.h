#pragma once

#include "weft/control_inputs.h"
#include "weft/patches.h"

namespace weft {

/// Which pictures a pipeline takes.
struct InputKinds {
  bool operator==(const InputKinds&) const = default;

  bool image = false;  // to start from, under as much noise as `strength` says
  bool mask = false;   // light where that picture is to be painted anew
  bool control = false;
};

/// The classes of a family's pipelines that share a folder.
using Siblings = std::vector<std::pair<std::string, InputKinds>>;

/// The one that takes all of a request's pictures, if it has any; or else its control.
std::optional<std::string> sibling_among(const Siblings& siblings, const Settings& request);

/// The pictures of a request for a picture, and the start that they make.
class PictureInputs {
 public:
  PictureInputs() = default;
  PictureInputs(const ModelInfo& model, const Settings& request, InputKinds kinds,
                double usual_strength = 0.6);

  const Picture& image() const { return *image_; }
  const std::vector<ControlInput>& controls() const { return controls_; }

  /// `width` and `height`. One that is left out follows the first picture's shape.
  Extent read_size(const Settings& request, Extent usual, int64_t multiple,
                   Warnings& warnings) const;
  /// Leaves out the first steps, which the image stands in for.
  Schedule schedule(const Settings& request, std::vector<double> sigmas, int64_t tokens,
                    Warnings& warnings) const;

  /// Without the controls. A token has `token_width` values.
  Start start(const Components& components, const Extent& size, const TokenGrid& grid,
              int64_t token_width, Noise& noise, double sigma) const;

 private:
  std::shared_ptr<const Picture> image_;
  std::shared_ptr<const Picture> mask_;
  std::vector<ControlInput> controls_;
  double strength_ = 1;
};

}  // namespace weft
