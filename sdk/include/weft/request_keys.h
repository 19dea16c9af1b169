#pragma once

#include <string>
#include <vector>

#include "weft/component.h"
#include "weft/settings.h"

// The request keys that mean the same in every pipeline, with their limits.
namespace weft {

/// `width` or `height`, rounded down to a multiple as diffusers rounds it.
int64_t read_side(const Settings& request, const std::string& key, int64_t fallback,
                  int64_t multiple, Warnings& warnings);

/// `sigmas`, or else `num_inference_steps` of them, evenly spaced from 1 down.
std::vector<double> read_sigmas(const Settings& request, int64_t default_steps, Warnings& warnings);

struct PromptReader {
  const Tokenizer* tokenizer;
  std::string encoder_name;  // for the warning about a cut prompt
  int64_t length;
};

/// The token ids of a required prompt.
std::vector<int64_t> read_prompt(const Settings& request, const std::string& key,
                                 const PromptReader& reader, Warnings& warnings);

}  // namespace weft
