#pragma once

#include "framework/engine/loaded_components.h"
#include "framework/engine/prompt_cache.h"

namespace weft {

/// The text encoders and autoencoders as a task sees them. Results are checked for NaN, and do not
/// show how many ranks made them. Every rank gets what is encoded, and those that hold an
/// autoencoder decode, but only the leading one gets a clip's frames.
class Submodules : public Components {
 public:
  Submodules(LoadedComponents& loaded, PromptCache& prompts, Observer& observer)
      : loaded_(&loaded), prompts_(&prompts), observer_(&observer) {}

  EncodedText encode_text(const std::string& encoder, std::span<const int64_t> ids) const override;
  Encoding encode_frames(const std::string& autoencoder, const FrameSource& frames) const override;
  Tensor decode(const std::string& autoencoder, const Tensor& latents) const override;
  void decode_clip(const std::string& autoencoder, const LatentClip& clip, Noise& noise,
                   const FrameSink& sink) const override;
  at::Device device() const override { return loaded_->site().processor; }

 private:
  Tensor run(const std::string& component,
             const std::function<Tensor(const Component&)>& work) const override;
  template <class Kind>
  std::shared_ptr<const Kind> to_encode(const std::string& name) const {
    return loaded_->get<Kind>(name, *observer_, "encoding");
  }
  template <class Kind>
  std::shared_ptr<const Kind> to_decode(const std::string& name) const {
    return loaded_->get<Kind>(name, *observer_, "decoding");
  }
  EncodedText encode_anew(const std::string& encoder, std::span<const int64_t> ids) const;
  /// Gives all ranks a result that the first `holders` have.
  Tensor shared(const Tensor& result, int64_t holders) const;
  void run_decoder(const std::string& name, const ClipDecoder& decoder, const LatentClip& clip,
                   Noise& noise, const FrameSink& sink) const;

  LoadedComponents* loaded_;
  PromptCache* prompts_;
  Observer* observer_;
};

}  // namespace weft
