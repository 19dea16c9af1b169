#include "framework/launch/fingerprint.h"

#include <sys/mman.h>
#include <unistd.h>

#include <boost/crc.hpp>
#include <format>
#include <set>

#include "framework/job/input_keys.h"
#include "framework/plugins/shared_library.h"
#include "framework/plugins/stamp.h"
#include "framework/weights/checkpoint.h"
#include "kernels/page_advice.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

std::string checksum(std::string_view bytes) {
  boost::crc_32_type sum;
  sum.process_bytes(bytes.data(), bytes.size());
  return std::format("checksum {:08x}", sum.checksum());
}

std::string file_summary(const fs::path& file) {
  const MappedFile mapped(file);
  return concat(mapped.bytes().size(), " bytes with ", checksum(mapped.bytes()));
}

/// The linker's id, if there is one, because it survives installing and stripping.
std::string binary_summary(const fs::path& file) {
  const std::string id = build_id(file);
  return id.empty() ? file_summary(file) : "a build with " + checksum(id);
}

/// Some bytes from the middle of a mapped tensor, for which no more than their pages are read.
std::string sample_of(std::string_view bytes) {
  constexpr size_t kSampleBytes = 256;
  const std::string_view sample =
      bytes.substr((bytes.size() - std::min(bytes.size(), kSampleBytes)) / 2, kSampleBytes);
  advise_pages(sample, MADV_RANDOM);
  return std::string(sample);
}

void add_weights(Fingerprint& print, const std::string& component, const fs::path& place) {
  // A mapping of its own, so that the advice ends with it.
  for (const TensorFile& file : open_weight_files(place)) {
    for (const auto& [name, entry] : file.entries()) {
      print[concat("tensor ", name, " of ", component)] = concat(
          entry.dtype, " [", comma_list(entry.shape), "] with ", checksum(sample_of(entry.bytes)));
    }
  }
}

void add_keys(Fingerprint& print, const std::string& prefix, const nlohmann::json& tables) {
  const nlohmann::json flat = tables.flatten();
  for (const auto& item : flat.items()) {
    std::string key = item.key().substr(std::min<size_t>(1, item.key().size()));
    std::ranges::replace(key, '/', '.');
    if (!item.value().is_null()) {  // as an empty table is, once flattened
      print[prefix + key] = item.value().dump();
    }
  }
}

void add_small_files(Fingerprint& print, const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (entry.is_regular_file() && !name.starts_with('.')) {
      print[folder.filename() / name] = file_summary(entry.path());
    }
  }
}

}  // namespace

Fingerprint job_fingerprint(const JobDocument& document) {
  Fingerprint print = {{"the number of requests", concat(document.tables()["request"].size())}};
  add_keys(print, "", document.shared_tables());
  std::vector<nlohmann::json> requests = document.tables()["request"];
  requests.push_back(document.tables().value("defaults", nlohmann::json()));
  for (nlohmann::json& request : requests) {
    visit_inputs(request, [&](const std::string& path) {
      if (!print.contains(path)) {
        print[path] = file_summary(path);
      }
    });
  }
  return print;
}

Fingerprint build_fingerprint(const Registry& registry) {
  Fingerprint print = {
      {"the program", binary_summary("/proc/self/exe")},
      {"the SDK", binary_summary(library_folder().parent_path() / "libweft_sdk.so")}};
  for (const Plugin& plugin : registry.plugins()) {
    if (!plugin.file.empty()) {
      print["the plugin " + plugin.name] = binary_summary(plugin.file);
    }
  }
  return print;
}

Fingerprint model_fingerprint(const Blueprint& blueprint) {
  const fs::path& model = blueprint.folder().path();
  const nlohmann::json index = read_json(blueprint.folder().index_file());
  Fingerprint print;
  add_keys(print, "model_index.json: ", index);
  for (const auto& part : index.items()) {
    const fs::path folder = model / part.key();
    if (part.value().is_array() && fs::is_directory(folder) &&
        !fs::exists(folder / "config.json")) {
      add_small_files(print, folder);  // a tokenizer or a scheduler
    }
  }
  for (const PlannedComponent& component : blueprint.components()) {
    const fs::path folder = blueprint.folder().path_of(component.name);
    add_keys(print, component.name + "/config.json: ", read_json(folder / "config.json"));
    // `auto` may choose differently on another processor.
    print["the dtype of " + component.name] = dtype_name(component.dtype);
    if (!component.stored_in.empty()) {
      add_weights(print, component.name, component.stored_in);
    }
  }
  return print;
}

Fingerprint adapters_fingerprint(const Blueprint& blueprint) {
  Fingerprint print;
  int number = 0;
  for (const fs::path& file : blueprint.adapter_files()) {
    add_weights(print, concat("adapter ", ++number), file);
  }
  return print;
}

std::string describe_differences(const Fingerprint& own, const Fingerprint& leaders) {
  constexpr size_t kMostShown = 3;
  Fingerprint differing;
  std::ranges::set_symmetric_difference(own, leaders, std::inserter(differing, differing.end()));
  const auto value_in = [](const Fingerprint& print, const std::string& name) {
    return print.contains(name) ? print.at(name) : "absent";
  };
  std::string text;
  size_t shown = 0;
  for (const auto& [name, value] : differing) {
    if (shown++ == kMostShown) {
      return concat(text, "; and ", differing.size() - kMostShown, " more");
    }
    text += concat(text.empty() ? "" : "; ", name, " is ", value_in(own, name), ", but ",
                   value_in(leaders, name), " on rank 0");
  }
  return text;
}

}  // namespace weft
