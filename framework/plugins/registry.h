#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weft/registrar.h"

namespace weft {

struct Plugin {
  std::string name;
  std::filesystem::path file;  // empty for the host's own
  std::vector<Registration> registrations = {};
};

struct RejectedFile {
  std::filesystem::path file;
  std::string reason;
};

/// "pipeline", "cp_planner" and so on.
std::string kind_of(const Provider& provider);

/// All that the host and its plugins provide. A broken plugin stops only the jobs that need it.
class Registry {
 public:
  /// Starts with what the host itself provides.
  Registry();

  /// Loads each .so file in a folder.
  void load_folder(const std::filesystem::path& folder);
  void load_file(const std::filesystem::path& file);
  /// Rejects a plugin that offers a name already taken, and makes that name an error to use.
  void add(Plugin plugin);

  const std::vector<Plugin>& plugins() const { return plugins_; }
  const std::vector<RejectedFile>& rejected() const { return rejected_; }

  template <class Factory>
  std::vector<std::string> names() const {
    return names(Factory());
  }
  /// Throws an InputError that starts with `asker` if no plugin provides the name, or two do.
  template <class Factory>
  Factory get(const std::string& name, const std::string& asker) const {
    return std::get<Factory>(get(Factory(), name, asker));
  }
  /// One of names(), to see whether a job needs it. A conflict over it is no error yet.
  template <class Factory>
  Factory find(const std::string& name) const {
    return std::get<Factory>(entries_.at({Provider(Factory()).index(), name}).provider);
  }
  /// The name of the plugin that provides one of names().
  template <class Factory>
  std::string plugin_of(const std::string& name) const {
    return plugin_of(Factory(), name);
  }
  /// The planner with the longest prefix of the class name.
  template <class Planner>
  Planner planner(const std::string& class_name, const std::string& asker) const {
    return get<Planner>(longest_prefix(Planner(), class_name), asker);
  }
  template <class Planner>
  bool has_planner(const std::string& class_name) const {
    const Provider kind = Planner();
    return entries_.contains({kind.index(), longest_prefix(kind, class_name)});
  }

 private:
  struct Entry {
    Provider provider;
    std::string owner;  // its file
    std::string plugin;
    std::string conflict = {};
  };

  // `kind` is an empty provider of the kind that is wanted.
  std::vector<std::string> names(const Provider& kind) const;
  const Provider& get(const Provider& kind, const std::string& name,
                      const std::string& asker) const;
  std::string plugin_of(const Provider& kind, const std::string& name) const;
  std::string longest_prefix(const Provider& kind, const std::string& class_name) const;

  std::map<std::pair<size_t, std::string>, Entry> entries_;  // by kind and name
  std::vector<Plugin> plugins_;
  std::vector<RejectedFile> rejected_;
  std::vector<std::filesystem::path> seen_;
};

/// The host's registry: the bundled plugins, those in `folders`, and those on WEFT_PLUGIN_PATH.
Registry discover_plugins(const std::vector<std::string>& folders);

}  // namespace weft
