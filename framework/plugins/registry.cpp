#include "framework/plugins/registry.h"

#include <algorithm>
#include <array>
#include <set>

#include "framework/caching/db_cache.h"
#include "framework/plugins/shared_library.h"
#include "framework/plugins/stamp.h"
#include "framework/sampling/flow_match_euler.h"
#include "framework/sampling/unipc.h"
#include "framework/system/environment.h"
#include "kernels/cpu/cpu_device.h"
#include "kernels/cpu/cpu_ops.h"
#include "kernels/cpu/flash_attention.h"
#include "kernels/sdpa.h"

namespace weft {

namespace fs = std::filesystem;

std::string kind_of(const Provider& provider) {
  constexpr std::array<const char*, std::variant_size_v<Provider>> kKinds = {
      "pipeline",          "component", "tokenizer",  "scheduler",    "cp_planner", "tp_planner",
      "attention_backend", "device",    "op_backend", "cache_method", "name_table", "op_overrides"};
  return kKinds.at(provider.index());
}

Registry::Registry() {
  Registrar registrar;
  registrar.scheduler<FlowMatchEuler>("FlowMatchEulerDiscreteScheduler");
  registrar.scheduler<UniPc>("UniPCMultistepScheduler");
  register_db_cache(registrar);
  registrar.device<cpu::CpuDevice>("cpu");
  registrar.op_backend<cpu::CpuOps>("cpu");
  registrar.attention_backend<SdpaAttention>("sdpa", /*preference=*/10);
  registrar.attention_backend<cpu::FlashAttention>("cpu_flash", /*preference=*/20);
  add({"built-in", {}, registrar.registrations()});
}

void Registry::load_folder(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    if (entry.path().extension() == ".so") {
      files.insert(fs::absolute(entry.path()).lexically_normal());
    }
  }
  if (failure) {
    rejected_.push_back({folder, "the folder cannot be read: " + failure.message()});
  }
  for (const fs::path& file : files) {
    load_file(file);
  }
}

void Registry::load_file(const fs::path& file) {
  try {
    const fs::path identity = fs::weakly_canonical(file);
    if (std::ranges::contains(seen_, identity)) {
      return;
    }
    seen_.push_back(identity);
    const std::string name = check_stamp(file);
    Registrar registrar;
    reinterpret_cast<void (*)(Registrar&)>(load_symbol(file, "weft_register_plugin"))(registrar);
    add({name, file, registrar.registrations()});
  } catch (const std::exception& error) {
    rejected_.push_back({file, error.what()});
  } catch (...) {
    rejected_.push_back({file, "its entry point threw something that is not a std::exception"});
  }
}

void Registry::add(Plugin plugin) {
  const std::string owner = plugin.file.empty() ? "weft itself" : plugin.file.string();
  decltype(entries_) offered;
  std::string conflict;
  for (const auto& [name, provider] : plugin.registrations) {
    const std::pair key(provider.index(), name);
    const std::string subject = concat(kind_of(provider), " ", name);
    if (const auto taken = entries_.find(key); taken != entries_.end()) {
      conflict = concat(subject, " is registered by both ", taken->second.owner, " and ", owner);
      taken->second.conflict = conflict;
    } else if (!offered.try_emplace(key, Entry{provider, owner, plugin.name}).second) {
      conflict = concat(subject, " is registered twice by ", owner);
    }
  }
  if (!conflict.empty()) {
    rejected_.push_back({plugin.file, conflict});
    return;
  }
  entries_.merge(offered);
  plugins_.push_back(std::move(plugin));
}

std::vector<std::string> Registry::names(const Provider& kind) const {
  std::vector<std::string> found;
  for (const auto& [key, entry] : entries_) {
    if (key.first == kind.index()) {
      found.push_back(key.second);
    }
  }
  return found;
}

const Provider& Registry::get(const Provider& kind, const std::string& name,
                              const std::string& asker) const {
  const auto entry = entries_.find({kind.index(), name});
  if (entry == entries_.end()) {
    std::string message = concat(asker, ": no plugin provides the ", kind_of(kind), " ", name);
    if (const auto known = names(kind); !known.empty()) {
      message += "; there are " + comma_list(known);
    }
    for (const auto& [file, reason] : rejected_) {
      message += concat("\n", file.string(), " was rejected: ", reason);
    }
    throw InputError(message);
  }
  if (!entry->second.conflict.empty()) {
    throw InputError(asker, ": ", entry->second.conflict, "; remove one of them");
  }
  return entry->second.provider;
}

std::string Registry::plugin_of(const Provider& kind, const std::string& name) const {
  return entries_.at({kind.index(), name}).plugin;
}

std::string Registry::longest_prefix(const Provider& kind, const std::string& class_name) const {
  std::string longest = class_name;
  for (const std::string& prefix : names(kind)) {  // in order, so longer prefixes come later
    if ((class_name + "$").starts_with(prefix)) {
      longest = prefix;
    }
  }
  return longest;
}

Registry discover_plugins(const std::vector<std::string>& folders) {
  Registry registry;
  registry.load_folder(library_folder() / "plugins");
  for (const std::string& folder : folders) {
    if (!fs::is_directory(folder)) {
      throw InputError("--plugin-dir: ", folder, " is not a folder");
    }
    registry.load_folder(folder);
  }
  std::istringstream entries(process_variable("WEFT_PLUGIN_PATH").value_or(""));
  for (std::string folder; std::getline(entries, folder, ':');) {
    if (!folder.empty()) {  // an empty entry must not mean the working directory
      registry.load_folder(folder);
    }
  }
  return registry;
}

}  // namespace weft
