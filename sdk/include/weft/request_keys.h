#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/component.h"
#include "weft/settings.h"

// The request keys that mean the same in every pipeline, with their limits.
namespace weft {

/// `width` or `height`, rounded down to a multiple as diffusers rounds it.
int64_t read_side(const Settings& request, const std::string& key, int64_t fallback,
                  int64_t multiple, Warnings& warnings);

/// The same for a pipeline that refuses a side that is not a multiple of `required`.
int64_t read_strict_side(const Settings& request, const std::string& key, int64_t fallback,
                         int64_t required, int64_t multiple, Warnings& warnings);

enum class FrameRounding : std::uint8_t { down, nearest_group };

/// `num_frames`, as a number of latent frames: one for the first frame, and one for each `group`
/// after it. nearest_group rounds a whole number of groups up.
int64_t read_latent_frames(const Settings& request, int64_t fallback, int64_t group,
                           FrameRounding rounding, Warnings& warnings);

double read_frame_rate(const Settings& request, double fallback);

/// Refuses a video with more tokens than could ever be attended.
void require_few_enough_tokens(const Settings& request, int64_t tokens);

/// `num_inference_steps` sigmas, evenly spaced from 1 down.
std::vector<double> read_steps(const Settings& request, int64_t default_steps);

/// The list under `key`, divided by `full_noise`, which takes the place of `num_inference_steps`.
std::optional<std::vector<double>> find_sigmas(const Settings& request, const std::string& key,
                                               double full_noise, Warnings& warnings);

/// `sigmas`, or else `num_inference_steps` of them, evenly spaced from 1 down.
std::vector<double> read_sigmas(const Settings& request, int64_t default_steps, Warnings& warnings);

struct PromptReader {
  const Tokenizer* tokenizer;
  std::string encoder_name;  // for the warning about a cut prompt
  int64_t length;
  int64_t preamble = 0;  // tokens of a template that come first, and are not counted in `length`
};

/// A prompt's text. Only `prompt` itself is required; the others are empty if absent.
std::string read_text(const Settings& request, const std::string& key);

/// Tokenizes what became of the text under `key`.
TokenIds tokenize_prompt(std::string_view text, const std::string& key, const PromptReader& reader,
                         Warnings& warnings);

/// The ids before the padding. Encoding only these is the same as masking the others.
inline std::span<const int64_t> unpadded(const TokenIds& tokens) {
  return std::span(tokens.ids).first(tokens.ids.size() - tokens.padding);
}

/// The token ids of a required prompt.
std::vector<int64_t> read_prompt(const Settings& request, const std::string& key,
                                 const PromptReader& reader, Warnings& warnings);

}  // namespace weft
