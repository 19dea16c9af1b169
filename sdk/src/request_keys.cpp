#include "weft/request_keys.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft {

constexpr int64_t kMostTokens = 4'000'000;
constexpr int64_t kMostSteps = 1000;
constexpr size_t kLongestPrompt = 1'000'000;

Extent with_width(const Extent& shape, double width, int64_t multiple) {
  const auto nearest = [&](double side) {
    const double units =
        std::min(side, static_cast<double>(kLongestSide)) / static_cast<double>(multiple);
    return multiple * std::clamp<int64_t>(std::lrint(units), 1, kLongestSide / multiple);
  };
  return {nearest(width), nearest(width / aspect_of(shape))};
}

int64_t read_side(const Settings& request, const std::string& key, int64_t fallback,
                  int64_t multiple, Warnings& warnings) {
  const int64_t asked = request.integer(key, fallback, {multiple, kLongestSide});
  const int64_t rounded = asked / multiple * multiple;
  if (rounded != asked) {
    warnings.push_back(concat(key, " ", asked, " is not a multiple of ", multiple,
                              ", and was rounded down to ", rounded));
  }
  return rounded;
}

Extent read_sides(const Settings& request, Extent fallback, int64_t multiple, Warnings& warnings) {
  const int64_t height = read_side(request, "height", fallback.height, multiple, warnings);
  return {read_side(request, "width", fallback.width, multiple, warnings), height};
}

Extent shape_at_area(const Extent& shape, int64_t area, int64_t multiple) {
  return with_width(shape, std::sqrt(static_cast<double>(area) * aspect_of(shape)), multiple);
}

Extent size_like(const Extent& shape, const Settings& request, Extent usual, int64_t multiple) {
  if (const auto width = request.find<int64_t>("width")) {
    return with_width(shape, static_cast<double>(*width), multiple);
  }
  const auto height = request.find<int64_t>("height");
  return height ? with_width(shape, static_cast<double>(*height) * aspect_of(shape), multiple)
                : shape_at_area(shape, usual.width * usual.height, multiple);
}

double read_share(const Settings& request, const std::string& key, double fallback) {
  const double share = request.get(key, fallback);
  if (share < 0 || share > 1) {
    throw request.error(key, concat("expected 0 to 1, found ", share));
  }
  return share;
}

std::vector<double> read_for_each(const Settings& request, const std::string& key, size_t count,
                                  const std::string& thing, double fallback) {
  const auto given = read_for_each<double>(request, key, count, thing);
  return given.empty() ? std::vector(count, request.get(key, fallback)) : given;
}

int64_t read_strict_side(const Settings& request, const std::string& key, int64_t fallback,
                         int64_t required, int64_t multiple, Warnings& warnings) {
  if (const int64_t asked = request.integer(key, fallback, {multiple, kLongestSide});
      asked % required != 0) {
    const int64_t unit = std::lcm(required, multiple);
    const int64_t below = asked / unit * unit;
    throw request.error(key, concat("expected a multiple of ", unit, ", found ", asked,
                                    "; the nearest are ", below, " and ", below + unit));
  }
  return read_side(request, key, fallback, multiple, warnings);
}

int64_t read_latent_frames(const Settings& request, int64_t fallback, int64_t group,
                           FrameRounding rounding, Warnings& warnings) {
  const int64_t asked = request.integer("num_frames", fallback, {1, kMostFrames});
  const bool rounds_up = rounding == FrameRounding::nearest_group && group > 1;
  const int64_t groups = (rounds_up ? asked : asked - 1) / group;
  if (groups * group + 1 != asked) {
    warnings.push_back(concat("num_frames ", asked, " is not 1 more than a multiple of ", group,
                              ", and was rounded to ", groups * group + 1));
  }
  return groups + 1;
}

double read_frame_rate(const Settings& request, double fallback) {
  const double rate = request.get("frame_rate", fallback);
  if (rate < kFrameRates.min || rate > kFrameRates.max) {
    throw request.error("frame_rate", concat("expected ", kFrameRates.min, " to ", kFrameRates.max,
                                             ", found ", rate));
  }
  return rate;
}

void require_few_enough_tokens(const Settings& request, int64_t tokens) {
  if (tokens > kMostTokens) {
    throw request.error("num_frames", concat("at this width and height the video has ", tokens,
                                             " tokens; expected at most ", kMostTokens));
  }
}

std::vector<double> read_steps(const Settings& request, int64_t default_steps) {
  const int64_t steps = request.integer("num_inference_steps", default_steps, {1, kMostSteps});
  std::vector<double> sigmas;
  for (int64_t left = steps; left > 0; --left) {
    sigmas.push_back(static_cast<double>(left) / static_cast<double>(steps));
  }
  return sigmas;
}

std::optional<std::vector<double>> find_sigmas(const Settings& request, const std::string& key,
                                               double full_noise, Warnings& warnings) {
  auto given = request.find<std::vector<double>>(key);
  if (!given) {
    return given;
  }
  if (given->empty() || std::ssize(*given) > kMostSteps || std::ranges::min(*given) < 0 ||
      std::ranges::max(*given) > full_noise) {
    throw request.error(key,
                        concat("expected 1 to ", kMostSteps, " numbers from 0 to ", full_noise));
  }
  if (read_steps(request, std::ssize(*given)).size() != given->size()) {
    warnings.push_back(
        concat("num_inference_steps has no effect: ", key, " gives ", given->size(), " steps"));
  }
  for (double& sigma : *given) {
    sigma /= full_noise;
  }
  return given;
}

std::vector<double> read_sigmas(const Settings& request, int64_t default_steps,
                                Warnings& warnings) {
  const auto given = find_sigmas(request, "sigmas", 1, warnings);
  return given ? *given : read_steps(request, default_steps);
}

std::string read_text(const Settings& request, const std::string& key) {
  auto text =
      key == "prompt" ? request.require<std::string>(key) : request.get<std::string>(key, "");
  if (text.size() > kLongestPrompt) {
    throw request.error(key,
                        concat("expected at most ", kLongestPrompt, " bytes, found ", text.size()));
  }
  return text;
}

TokenIds tokenize_prompt(std::string_view text, const std::string& key, const PromptReader& reader,
                         Warnings& warnings) {
  TokenIds tokens = reader.tokenizer->encode(text, reader.preamble + reader.length);
  if (tokens.dropped > 0) {
    warnings.push_back(concat(key, " was truncated for ", reader.encoder_name, ", which reads ",
                              reader.length, " tokens: the last ", tokens.dropped, " were cut"));
  }
  return tokens;
}

std::vector<int64_t> read_prompt(const Settings& request, const std::string& key,
                                 const PromptReader& reader, Warnings& warnings) {
  request.require<std::string>(key);
  return tokenize_prompt(read_text(request, key), key, reader, warnings).ids;
}

}  // namespace weft
