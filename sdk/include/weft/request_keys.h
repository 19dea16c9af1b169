#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/pipeline.h"

// The request keys that mean the same in every pipeline, with their limits.
namespace weft {

constexpr int64_t kLongestSide = 16000;  // WebP ends at 16,383
constexpr int64_t kMostFrames = 4001;
constexpr Bounds<double> kFrameRates{1, 240};

/// `width` or `height`, rounded down to a multiple as diffusers rounds it.
int64_t read_side(const Settings& request, const std::string& key, int64_t fallback,
                  int64_t multiple, Warnings& warnings);

/// Both of them.
Extent read_sides(const Settings& request, Extent fallback, int64_t multiple, Warnings& warnings);

/// The nearest multiples that have this shape and this area.
Extent shape_at_area(const Extent& shape, int64_t area, int64_t multiple);

/// What `width` and `height` are if they are left out: an input's shape, in multiples, with the
/// side that is given, or else with the area of `usual`.
Extent size_like(const Extent& shape, const Settings& request, Extent usual, int64_t multiple);

/// A number from 0 to 1.
double read_share(const Settings& request, const std::string& key, double fallback);

/// A value for each of `count` things, or one for them all. Empty if the key is absent.
template <class T>
std::vector<T> read_for_each(const Settings& request, const std::string& key, size_t count,
                             const std::string& thing) {
  const std::vector<T> values = request.list<T>(key);
  if (values.size() > 1 && values.size() != count) {
    throw request.error(key, concat("expected one value, or one for each ", thing, " (", count,
                                    "), found ", values.size()));
  }
  return values.size() == 1 ? std::vector(count, values.front()) : values;
}

/// The same for numbers that have a default.
std::vector<double> read_for_each(const Settings& request, const std::string& key, size_t count,
                                  const std::string& thing, double fallback);

/// As read_side(), for a pipeline that refuses a side that is not a multiple of `required`.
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
