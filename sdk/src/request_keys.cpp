#include "weft/request_keys.h"

#include <algorithm>

namespace weft {

constexpr int64_t kLongestSide = 16000;  // WebP ends at 16,383
constexpr int64_t kMostSteps = 1000;
constexpr size_t kLongestPrompt = 1'000'000;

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

std::vector<double> read_sigmas(const Settings& request, int64_t default_steps,
                                Warnings& warnings) {
  const auto given = request.find<std::vector<double>>("sigmas");
  if (given && (given->empty() || std::ssize(*given) > kMostSteps || std::ranges::min(*given) < 0 ||
                std::ranges::max(*given) > 1)) {
    throw request.error("sigmas", concat("expected 1 to ", kMostSteps, " numbers from 0 to 1"));
  }
  const int64_t steps = request.integer(
      "num_inference_steps", given ? std::ssize(*given) : default_steps, {1, kMostSteps});
  if (given) {
    if (steps != std::ssize(*given)) {
      warnings.push_back(
          concat("num_inference_steps has no effect: sigmas gives ", given->size(), " steps"));
    }
    return *given;
  }
  std::vector<double> sigmas;
  for (int64_t left = steps; left > 0; --left) {
    sigmas.push_back(static_cast<double>(left) / static_cast<double>(steps));
  }
  return sigmas;
}

std::vector<int64_t> read_prompt(const Settings& request, const std::string& key,
                                 const PromptReader& reader, Warnings& warnings) {
  const auto text = request.require<std::string>(key);
  if (text.size() > kLongestPrompt) {
    throw request.error(key,
                        concat("expected at most ", kLongestPrompt, " bytes, found ", text.size()));
  }
  TokenIds tokens = reader.tokenizer->encode(text, reader.length);
  if (tokens.dropped > 0) {
    warnings.push_back(concat(key, " was truncated for ", reader.encoder_name, ", which reads ",
                              reader.length, " tokens: the last ", tokens.dropped, " were cut"));
  }
  return std::move(tokens.ids);
}

}  // namespace weft
