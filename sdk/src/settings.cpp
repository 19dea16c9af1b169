#include "weft/settings.h"

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "weft/files.h"

namespace weft {
namespace {

using nlohmann::json;

struct Layer {
  json table;
  std::string origin;
  bool by_user = true;
};

/// Which JSON values stand for a T.
template <class T>
struct Kind;

template <>
struct Kind<bool> {
  static std::string name() { return "true or false"; }
  static bool fits(const json& value) { return value.is_boolean(); }
};

template <>
struct Kind<double> {
  static std::string name() { return "a number"; }
  static bool fits(const json& value) {
    return value.is_number() && std::isfinite(value.get<double>());
  }
};

template <>
struct Kind<int64_t> {
  static std::string name() { return "a whole number"; }
  static bool fits(const json& value) {
    return value.is_number_integer() ||
           (value.is_number() && std::abs(value.get<double>()) < 0x1p53 &&
            std::fmod(value.get<double>(), 1) == 0);
  }
};

template <>
struct Kind<std::string> {
  static std::string name() { return "text in quotes"; }
  static bool fits(const json& value) { return value.is_string(); }
};

template <class T>
struct Kind<std::vector<T>> {
  static std::string name() { return "a list, each item " + Kind<T>::name(); }
  static bool fits(const json& value) {
    return value.is_array() && std::all_of(value.begin(), value.end(), Kind<T>::fits);
  }
};

std::string excerpt(const json& value) {
  constexpr size_t kLength = 60;
  const std::string text = value.is_number_float() ? concat(value.get<double>())
                                                   : value.dump(-1, ' ', /*ensure_ascii=*/true,
                                                                json::error_handler_t::replace);
  return text.size() <= kLength ? text : text.substr(0, kLength) + "...";
}

size_t edit_distance(const std::string& from, const std::string& to) {
  constexpr size_t kLongestTypo = 256;
  if (from.size() > kLongestTypo) {
    return from.size();
  }
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string suggestion(const std::string& key, const std::set<std::string>& known) {
  const auto distance = [&](const std::string& candidate) {
    // "steps" is far from "num_inference_steps" by edits alone.
    const bool abbreviates = key.size() > 3 && candidate.contains(key);
    return std::min(edit_distance(key, candidate), abbreviates ? 2 : std::string::npos);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest != known.end() && distance(*nearest) <= std::max<size_t>(2, key.size() / 3)) {
    return concat("did you mean ", *nearest, "?");
  }
  return "the keys here are " + comma_list(known);
}

}  // namespace

struct Settings::State {
  std::vector<Layer> layers;  // the first that has a key wins
  std::set<std::string> asked;
  json effective = json::object();

  /// Where the key is, or belongs.
  std::string origin_of(const std::string& key) const {
    const Layer* layer = holder(key);
    return layer != nullptr ? layer->origin : layers.empty() ? "" : layers.front().origin;
  }

  const Layer* holder(const std::string& key) const {
    const auto layer = std::ranges::find_if(layers, [&](const Layer& each) {
      return each.table.contains(key) && !each.table[key].is_null();
    });
    return layer == layers.end() ? nullptr : &*layer;
  }
};

Settings::Settings() : state_(std::make_shared<State>()) {}

Settings::Settings(json table, std::string origin) : Settings() {
  state_->layers.push_back({std::move(table), std::move(origin)});
}

Settings Settings::from_config(const std::filesystem::path& file) {
  Settings config(read_json(file), file.string() + ": ");
  config.state_->layers.front().by_user = false;
  return config;
}

Settings Settings::overridden_by(const Settings& overrides) const {
  Settings merged;
  merged.state_->layers = overrides.state_->layers;
  std::ranges::copy(state_->layers, std::back_inserter(merged.state_->layers));
  return merged;
}

template <class T>
std::optional<T> Settings::find(const std::string& key) const {
  state_->asked.insert(key);
  const Layer* layer = state_->holder(key);
  if (layer == nullptr) {
    return std::nullopt;
  }
  const json& value = layer->table[key];
  if (!Kind<T>::fits(value)) {
    throw error(key, concat("expected ", Kind<T>::name(), ", found ", excerpt(value)));
  }
  state_->effective[key] = value.get<T>();
  return value.get<T>();
}

template <class T>
T Settings::require(const std::string& key) const {
  if (auto value = find<T>(key)) {
    return *std::move(value);
  }
  std::string expected = Kind<T>::name();
  for (const Layer& layer : state_->layers) {
    for (const auto& item : layer.table.items()) {
      if (layer.by_user && edit_distance(item.key(), key) <= 2) {
        expected += concat(". Is ", item.key(), " a misspelling of it?");
      }
    }
  }
  throw missing(key, expected);
}

template <class T>
T Settings::get(const std::string& key, T fallback) const {
  T value = find<T>(key).value_or(std::move(fallback));
  state_->effective[key] = value;
  return value;
}

template <class T>
std::vector<T> Settings::list(const std::string& key) const {
  const Layer* layer = state_->holder(key);
  if (layer == nullptr || !layer->table[key].is_array()) {
    const auto one = find<T>(key);
    return one ? std::vector<T>{*one} : std::vector<T>();
  }
  return require<std::vector<T>>(key);
}

template std::vector<int64_t> Settings::list(const std::string&) const;
template std::vector<double> Settings::list(const std::string&) const;
template std::vector<std::string> Settings::list(const std::string&) const;

#define WEFT_SETTING_TYPE(T)                                             \
  template std::optional<T> Settings::find<T>(const std::string&) const; \
  template T Settings::require<T>(const std::string&) const;             \
  template T Settings::get<T>(const std::string&, T) const;
WEFT_SETTING_TYPE(bool)
WEFT_SETTING_TYPE(int64_t)
WEFT_SETTING_TYPE(double)
WEFT_SETTING_TYPE(std::string)
WEFT_SETTING_TYPE(std::vector<bool>)
WEFT_SETTING_TYPE(std::vector<int64_t>)
WEFT_SETTING_TYPE(std::vector<double>)
WEFT_SETTING_TYPE(std::vector<std::string>)

int64_t Settings::integer(const std::string& key, int64_t fallback, Bounds<int64_t> bounds) const {
  const int64_t value = get(key, fallback);
  if (value < bounds.min || value > bounds.max) {
    throw error(key, concat("expected ", bounds.min, " to ", bounds.max, ", found ", value));
  }
  return value;
}

int64_t Settings::dimension(const std::string& key, int64_t fallback) const {
  return integer(key, fallback, {1, 1 << 24});
}

std::string Settings::choice(const std::string& key,
                             const std::vector<std::string>& choices) const {
  const std::string value = get(key, choices.front());
  const auto chosen = std::ranges::find_if(choices, [&](const std::string& each) {
    return strcasecmp(each.c_str(), value.c_str()) == 0;
  });
  if (chosen == choices.end()) {
    throw error(key, concat("expected one of ", comma_list(choices), "; found ", excerpt(value)));
  }
  state_->effective[key] = *chosen;
  return *chosen;
}

Settings Settings::table(const std::string& key) const {
  state_->asked.insert(key);
  Settings nested;
  for (const Layer& layer : state_->layers) {
    json value = layer.table.value(key, json::object());
    value = value.is_null() ? json::object() : value;
    if (!value.is_object()) {
      throw InputError(layer.origin, key, ": expected a table, found ", excerpt(value));
    }
    nested.state_->layers.push_back({std::move(value), layer.origin + key + ".", layer.by_user});
  }
  return nested;
}

std::vector<Settings> Settings::tables(const std::string& key, const std::string& text_key) const {
  state_->asked.insert(key);
  const Layer* layer = state_->holder(key);
  if (layer == nullptr) {
    return {};
  }
  const json& value = layer->table[key];
  json& list = state_->effective[key] = value.is_array() ? value : json::array({value});
  std::vector<Settings> nested;
  for (json& item : list) {
    if (item.is_string() && !text_key.empty()) {
      item = {{text_key, item}};
    }
    if (!item.is_object()) {
      throw error(key, "expected a list of tables, found " + excerpt(value));
    }
    const std::string index = list.size() == 1 ? "" : concat(nested.size(), ".");
    nested.emplace_back().state_->layers.push_back(
        {item, concat(layer->origin, key, ".", index), layer->by_user});
  }
  return nested;
}

bool Settings::set_by_user(const std::string& key) const {
  const Layer* layer = state_->holder(key);
  return layer != nullptr && layer->by_user;
}

InputError Settings::error(const std::string& key, const std::string& problem) const {
  return InputError(state_->origin_of(key), key, ": ", problem);
}

KeyError Settings::missing(const std::string& key, const std::string& expected) const {
  return {KeyError::Kind::missing, state_->origin_of(key), key, "missing; expected " + expected};
}

void Settings::refuse_unknown_keys() const {
  for (const Layer& layer : state_->layers) {
    for (const auto& item : layer.table.items()) {
      if (layer.by_user && !state_->asked.contains(item.key())) {
        throw KeyError(KeyError::Kind::unknown, layer.origin, item.key(),
                       "unknown key; " + suggestion(item.key(), state_->asked));
      }
    }
  }
}

const json& Settings::effective() const { return state_->effective; }

}  // namespace weft
