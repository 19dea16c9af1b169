#include "framework/weights/checkpoint.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "weft/error.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFileNames = {"diffusion_pytorch_model.safetensors.index.json",
                                   "diffusion_pytorch_model.safetensors", "model.safetensors",
                                   "model.safetensors.index.json"};

std::set<std::string> shard_names(const fs::path& index) {
  std::set<std::string> names;
  for (const auto& name : read_json(index).value("weight_map", nlohmann::json::object())) {
    if (!name.is_string() || fs::path(name.get<std::string>()).has_parent_path()) {
      throw InputError(index.string(), ": weight_map: expected names of files in the same folder");
    }
    names.insert(name.get<std::string>());
  }
  return names;
}

bool lies_within(const std::string& name, const std::string& path) {
  return name.starts_with(path) && (name.size() == path.size() || name[path.size()] == '.');
}

}  // namespace

std::optional<fs::path> Checkpoint::find(const fs::path& folder) {
  for (const char* name : kFileNames) {
    if (fs::exists(fs::symlink_status(folder / name))) {
      return folder / name;
    }
  }
  return std::nullopt;
}

Checkpoint::Checkpoint(const fs::path& folder) {
  const auto found = find(folder);
  if (!found) {
    throw InputError(folder.string(), ": the weights are missing; expected one of ",
                     comma_list(kFileNames));
  }
  path_ = *found;
  if (path_.extension() != ".json") {
    add_file(path_);
    return;
  }
  for (const std::string& name : shard_names(path_)) {
    add_file(folder / name);
  }
}

void Checkpoint::add_file(const fs::path& path) {
  const SafetensorsFile& file = files_.emplace_back(path);
  for (const auto& [name, entry] : file.entries()) {
    if (const auto [other, added] = tensors_.try_emplace(name, Stored{&file}); !added) {
      throw InputError(path.string(), ": tensor ", name, " is also in ",
                       other->second.file->path().string());
    }
  }
}

Tensor Checkpoint::read(const std::string& name, at::IntArrayRef shape) {
  const auto stored = tensors_.find(name);
  if (stored == tensors_.end()) {
    throw InputError(path_.string(), ": tensor ", name, " is missing; the config implies shape ",
                     shape);
  }
  const SafetensorsFile& file = *stored->second.file;
  if (const at::IntArrayRef found = file.entries().at(name).shape; found != shape) {
    throw InputError(file.path().string(), ": tensor ", name, ": the config implies shape ", shape,
                     ", found ", found);
  }
  stored->second.accounted_for = true;
  return file.read(name);
}

bool Checkpoint::contains(const std::string& path) const {
  return std::ranges::any_of(tensors_,
                             [&](const auto& each) { return lies_within(each.first, path); });
}

void Checkpoint::leave_unused(const std::string& path) {
  for (auto& [name, stored] : tensors_) {
    stored.accounted_for = stored.accounted_for || lies_within(name, path);
  }
}

void Checkpoint::refuse_leftovers() const {
  const auto unused = [](const auto& each) { return !each.second.accounted_for; };
  if (const auto first = std::ranges::find_if(tensors_, unused); first != tensors_.end()) {
    const auto others = std::ranges::count_if(tensors_, unused) - 1;
    throw InputError(first->second.file->path().string(), ": tensor ", first->first,
                     others > 0 ? concat(" and ", others, " more have") : " has",
                     " no place in the model that the config describes");
  }
}

}  // namespace weft
