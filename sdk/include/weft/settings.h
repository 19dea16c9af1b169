#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "weft/error.h"

namespace weft {

template <class T>
struct Bounds {
  T min;
  T max;
};

/// An error about a key, for a caller that can mend it.
class KeyError : public InputError {
 public:
  enum class Kind : std::uint8_t { missing, unknown };

  KeyError(Kind kind, const std::string& origin, const std::string& key, const std::string& problem)
      : InputError(origin, key, ": ", problem), kind(kind), origin(origin), key(key) {}

  Kind kind;
  std::string origin;
  std::string key;
};

/// Typed access to a table of a job or a model's config file, with errors that name the key.
///
/// It remembers which keys were asked for, so the code that reads a table is also its schema.
/// Values may be bool, int64_t, double, std::string or a std::vector of one of those. A JSON
/// null counts as absent. Copies share what they remember.
class Settings {
 public:
  Settings();
  /// A table that a user wrote. Messages put `origin` before a key: "job.toml: model.".
  Settings(nlohmann::json table, std::string origin);
  /// A publisher's config file, which may carry keys that nothing reads.
  static Settings from_config(const std::filesystem::path& file);

  /// These settings with `overrides` on top, and no key asked for yet.
  Settings overridden_by(const Settings& overrides) const;

  template <class T>
  std::optional<T> find(const std::string& key) const;
  template <class T>
  T require(const std::string& key) const;
  template <class T>
  T get(const std::string& key, T fallback) const;

  /// A list, or a single value that stands for a list of one. Empty if absent.
  template <class T>
  std::vector<T> list(const std::string& key) const;

  int64_t integer(const std::string& key, int64_t fallback, Bounds<int64_t> bounds) const;
  /// A width, a depth or a count from a model's config: from 1 to 2^24.
  int64_t dimension(const std::string& key, int64_t fallback) const;
  /// One of `choices`, in any letter case. The first is the default.
  std::string choice(const std::string& key, const std::vector<std::string>& choices) const;
  /// A nested table; empty if absent.
  Settings table(const std::string& key) const;
  /// A list of tables; empty if absent. With a `text_key`, a text stands for a table of that key.
  std::vector<Settings> tables(const std::string& key, const std::string& text_key = "") const;

  /// Whether a user wrote the key, rather than a publisher.
  bool set_by_user(const std::string& key) const;
  /// An error about the key, which names where its value came from.
  InputError error(const std::string& key, const std::string& problem) const;
  KeyError missing(const std::string& key, const std::string& expected) const;
  /// Throws if a user wrote a key that nothing asked for, and suggests the nearest known one.
  void refuse_unknown_keys() const;
  /// Every value that was asked for, with defaults filled in.
  const nlohmann::json& effective() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weft
