#include "framework/weights/renaming.h"

#include <optional>

namespace weft {
namespace {

bool is_separator(char letter) { return letter == '.' || letter == '_'; }

/// Takes a pattern off the start of `name`, and gives the numbers that its #s stood for.
std::optional<std::vector<std::string_view>> take(std::string_view& name,
                                                  std::string_view pattern) {
  std::vector<std::string_view> numbers;
  for (const char wanted : pattern) {
    size_t length = 0;
    if (wanted == '#') {
      length = numbers.emplace_back(name.substr(0, name.find_first_not_of("0123456789"))).size();
    } else if (!name.empty()) {
      length = name[0] == wanted || (is_separator(name[0]) && is_separator(wanted)) ? 1 : 0;
    }
    if (length == 0) {
      return std::nullopt;
    }
    name.remove_prefix(length);
  }
  return numbers;
}

std::string filled(std::string pattern, const std::vector<std::string_view>& numbers) {
  for (const std::string_view number : numbers) {
    if (const size_t place = pattern.find('#'); place != std::string::npos) {
      pattern.replace(place, 1, number);
    }
  }
  return pattern;
}

}  // namespace

std::vector<int64_t> RowShare::whole_shape(at::IntArrayRef shape) const {
  std::vector<int64_t> whole = shape.vec();
  if (!whole.empty()) {
    whole.front() = whole.front() * total / parts.size();
  }
  return whole;
}

StoredRows RowShare::of(const StoredRows& whole) const {
  const int64_t height = whole.height();
  const StoredRows own = whole.rows({height * parts.first / total, height * parts.last / total});
  return swaps_halves ? own.swapped() : own;
}

std::vector<OwnName> own_names(const std::vector<Rename>& renames, std::string_view stored) {
  for (const Rename& rename : renames) {
    std::string_view rest = stored;
    const auto numbers = take(rest, rename.stored);
    if (!numbers || !(rest.empty() || is_separator(rest.front()))) {
      continue;
    }
    const std::vector<int64_t> shares =
        rename.shares.empty() ? std::vector<int64_t>(rename.own.size(), 1) : rename.shares;
    std::vector<OwnName> names;
    for (const Range parts : ranges_of(shares)) {
      names.push_back({filled(rename.own.at(names.size()), *numbers).append(rest),
                       {parts, total_of(shares), rename.swaps_halves}});
    }
    return names;
  }
  return {{std::string(stored)}};
}

std::string flat(std::string name) {
  std::ranges::replace(name, '.', '_');
  return name;
}

NameTable with_usual_prefixes(NameTable table, const std::string& component, bool denoises) {
  for (const std::string& prefix : std::vector(table.prefixes)) {
    table.prefixes.push_back(flat(prefix));
  }
  table.prefixes.push_back(component + ".");
  if (denoises) {
    table.prefixes.insert(
        table.prefixes.end(),
        {"model.diffusion_model.", "diffusion_model.", "transformer.", "unet.", "base_model.model.",
         "lora_unet__", "lora_unet_", "lora_transformer_", "lycoris_"});
  }
  return table;
}

bool is_of_a_whole_model(std::string_view name) {
  constexpr std::array kPrefixes = {"model.diffusion_model.", "transformer.",       "vae.",
                                    "text_encoder",           "first_stage_model.", "conditioner.",
                                    "cond_stage_model."};
  return std::ranges::any_of(kPrefixes, [&](const char* each) { return name.starts_with(each); });
}

}  // namespace weft
