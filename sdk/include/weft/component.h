#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/attention_backend.h"
#include "weft/error.h"
#include "weft/noise.h"
#include "weft/tensor.h"

namespace weft {

/// A part of a model that has a folder of its own. It holds weights, and no request's state.
class Component {
 public:
  virtual ~Component() = default;
};

struct TokenIds {
  std::vector<int64_t> ids;  // with the start, end and padding tokens
  int64_t dropped = 0;       // how many of the text's tokens did not fit
  int64_t padding = 0;       // how many of the last ids are padding
};

class Tokenizer {
 public:
  virtual ~Tokenizer() = default;
  /// Cuts or pads UTF-8 text to exactly `length` ids.
  virtual TokenIds encode(std::string_view text, int64_t length) const = 0;
};

struct EncodedText {
  Tensor tokens;       // [tokens, width]
  Tensor pooled = {};  // [1, width], from encoders that pool
};

class TextEncoder : public Component {
 public:
  virtual EncodedText encode(std::span<const int64_t> ids) const = 0;
};

/// What a component may be besides, or instead.
class PictureEncoder {
 public:
  virtual ~PictureEncoder() = default;
  /// pixels: [1, 3, height, width], as its image processor gives them. Returns tokens.
  virtual Tensor see(const Tensor& pixels) const = 0;
};

/// A language model that reads pictures among its words. see() returns [rows, columns, width].
class PictureTextEncoder : public TextEncoder, public PictureEncoder {
 public:
  struct Insert {
    int64_t index;  // of the id that it takes the place of
    Tensor picture;
  };

  /// Returns [tokens, width]. A picture's tokens have the positions of a grid, or of words.
  virtual Tensor read(std::span<const int64_t> ids, std::span<const Insert> inserts,
                      bool on_grid) const = 0;
};

/// The tiles that diffusers decodes with an autoencoder, unless told otherwise. All are in pixels.
struct Tiling {
  int64_t latent = 0;  // the side that one latent covers
  int64_t size = 0;
  int64_t stride = 0;
  int64_t blend_step = 1;      // how many neighbours share one weight of the blend
  bool noisy = false;          // it draws noise, so each tile's must follow the one before
  int64_t encoding_scale = 1;  // how many times larger the tiles are when it encodes
};

/// The normal distribution of the latents of some frames, as the transformer knows them. Each is
/// float32 [latent frames, channels, height, width].
struct Encoding {
  /// From an encoder's channels: the means, then the logs of their variances or of a shared one.
  static Encoding of_moments(const Tensor& moments, int64_t channels) {
    const Tensor mean = moments.slice(1, 0, channels).to(at::kFloat);
    return {
        mean,
        moments.slice(1, channels).to(at::kFloat).clamp(-30, 20).mul(0.5).exp().expand_as(mean)};
  }

  Tensor mean;
  Tensor deviation;

  // These are [channels, latent frames, height, width].
  Tensor mode() const { return mean.transpose(0, 1); }
  Tensor sample(const Tensor& normal) const {
    return mode().addcmul(deviation.transpose(0, 1), normal);
  }
  /// With noise that all the results of a request have in common.
  Tensor sample(Noise& noise) const { return sample(noise.draw_shared(mode().sizes())); }
};

/// Frames that are made when they are asked for. Each is [1, channels, height, width].
struct FrameSource {
  int64_t count;
  std::function<Tensor(int64_t index)> frame;

  static FrameSource of(std::vector<Tensor> frames) {
    const int64_t count = std::ssize(frames);
    return {count, [frames = std::move(frames)](int64_t index) { return frames[index]; }};
  }
  FrameSource then(std::function<Tensor(const Tensor&)> change) const {
    return {count, [make = frame, change = std::move(change)](int64_t index) {
              return change(make(index));
            }};
  }
};

/// A component that makes pixels from latents, and may do the reverse.
class Decoder : public Component {
 public:
  /// Nothing if the host must not cut its latents into tiles.
  virtual std::optional<Tiling> tiling() const { return std::nullopt; }
  /// Pixels are in -1..1. The pipeline must have asked for the "encoder".
  virtual Encoding encode(const FrameSource& /*frames*/) const {
    throw InputError("this autoencoder cannot encode pictures");
  }
};

class Autoencoder : public Decoder {
 public:
  /// Latents as the transformer knows them, to a picture in -1..1.
  virtual Tensor decode(const Tensor& latents) const = 0;
};

/// Takes a clip's next frames: [frames, 3, height, width], in -1..1 but not clamped to it.
using FrameSink = std::function<void(const Tensor& frames)>;

struct LatentClip {
  Tensor latents;  // [frames, channels, height, width], as the transformer knows them
  // For a decoder that takes the last denoising step itself:
  double timestep = 0;
  Tensor noise = {};  // shaped like the latents, or undefined
  double noise_share = 0;
};

class VideoAutoencoder : public Decoder {
 public:
  /// Gives each frame to `sink` once it is whole, so that memory does not grow with the clip.
  virtual void decode(const LatentClip& clip, Noise& noise, const FrameSink& sink) const = 0;
};

/// What flows from block to block. A block may change the tensors in place.
struct Tokens {
  Tensor main;
  Tensor context = {};
  int64_t step = 0;
  Tensor device_step = {};  // the step again, as int64 [1], while blocks are recorded for replay

  /// This step's rows, one for each run, of anything that was computed from TokenRuns::timesteps().
  Tensor of_step(const Tensor& rows, const TokenRuns& runs = TokenRuns()) const {
    const Tensor by_step = rows.unflatten(0, {-1, std::ssize(runs.list())});
    return device_step.defined() ? by_step.index_select(0, device_step)[0] : by_step[step];
  }
};

/// A stack of blocks bound to one branch of one request, with all that does not depend on the
/// latents already computed. The host owns the loops over steps and blocks.
class BlockPass {
 public:
  virtual ~BlockPass() = default;
  virtual Tokens embed(const Tensor& latents, int64_t step) const = 0;
  virtual void block(int64_t index, Tokens& tokens) const = 0;
};

class Pass : public BlockPass {
 public:
  virtual Tensor head(const Tokens& tokens) const = 0;
};

class ControlPass : public BlockPass {
 public:
  /// What the block that has just run adds to the transformer's main tokens.
  virtual Tensor residual(int64_t index, const Tokens& tokens) const = 0;
};

class Transformer : public Component {
 public:
  /// What a CP plan calls the latents that Pass::embed takes.
  static constexpr const char* kLatents = "hidden_states";

  virtual int64_t block_count() const = 0;
  /// Whether its blocks queue the same work in every step: they keep the tokens' shapes, learn the
  /// step only through Tokens::of_step(), and move nothing to or from the host.
  virtual bool is_replayable() const { return false; }
  /// timesteps: [steps]. The transformer and `sequence` outlive the pass.
  virtual std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                        const Sequence& sequence) const = 0;
};

/// A second stack, which sees the same latents as the transformer and steers it.
class ControlNet : public Component {
 public:
  virtual int64_t block_count() const = 0;
  virtual std::unique_ptr<ControlPass> prepare(const NamedTensors& conditioning,
                                               const Tensor& timesteps,
                                               const Sequence& sequence) const = 0;
};

}  // namespace weft
