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
  std::string pattern;  // a layer's path; * stands for any text
  Split split;
  int64_t unit = 1;  // channels that stay together, such as a head
};

/// The first rule that matches a layer applies. Other layers are replicated. A rule that matches
/// nothing is an error.
using TpPlan = std::vector<TpRule>;

struct TokenAxis {
  int64_t axis = 0;
  int64_t dimensions = 2;  // checked against the tensor
};

/// How context parallelism divides a transformer's tokens.
struct CpPlan {
  std::map<std::string, TokenAxis> inputs;  // the per-token inputs; the others are replicated
  std::vector<std::string> attending;       // the inputs whose tokens meet in self-attention
  TokenAxis output;                         // gathered; it has the tokens of the latents
};

}  // namespace weft
