#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace weft {

/// How tensor parallelism divides a linear layer. Each segment is divided on its own.
enum class Split : std::uint8_t {
  column,    // a rank computes some of the outputs, and keeps them
  row,       // a rank reads some of the inputs, and the results are summed
  gathered,  // a rank computes some of the outputs, and all ranks receive them all
};

struct TpRule {
  std::string pattern;  // a layer's path; * stands for any text, and @(a|b) for a or b
  Split split;
  int64_t unit = 1;  // channels that stay together, such as a head
  /// For heads that share keys: the number of key heads. A rank gets whole groups, or part of one.
  /// A column group of a single unit is copied to all the ranks that share it.
  int64_t groups = 0;
};

/// The first rule that matches a layer applies. Other layers are replicated. A rule that matches
/// nothing is an error.
using TpPlan = std::vector<TpRule>;

struct TokenAxis {
  int64_t axis = 0;
  int64_t dimensions = 2;  // checked against the tensor

  bool operator==(const TokenAxis&) const = default;
};

/// How context parallelism divides a transformer's tokens, or an autoencoder's rows of pixels.
struct CpPlan {
  std::map<std::string, TokenAxis> inputs;  // the per-token inputs; the others are replicated
  std::vector<std::string> attending;       // the inputs whose tokens meet in self-attention
  TokenAxis output;                         // gathered; it has the tokens of the latents

  bool operator==(const CpPlan&) const = default;
};

/// The plan of an autoencoder whose pixels meet only in Conv, GroupNorm and Attention.
inline CpPlan plan_of_bands() {
  constexpr TokenAxis kRows{.axis = 2, .dimensions = 4};
  return {.inputs = {{"latents", kRows}}, .attending = {"latents"}, .output = kRows};
}

}  // namespace weft
