#include "framework/weights/checkpoint.h"

#include <algorithm>
#include <set>

#include "framework/weights/checkpoint_names.h"
#include "framework/weights/file_kinds.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

bool lies_within(const std::string& name, const std::string& path) {
  return name.starts_with(path) && (name.size() == path.size() || name[path.size()] == '.');
}

/// An fp8 layer's tensors beside its weight, which go under two spellings.
constexpr std::array kWeightScales = {"scale_weight", "weight_scale"};
/// These tell other programs how to round the inputs, which are not rounded here.
constexpr std::array kFp8Notes = {"scale_input", "input_scale", "comfy_quant", "scaled_fp8"};

/// The tensor of the same layer that is called `leaf`; empty if there is none.
std::string sibling(const TensorFile& file, const std::string& name, const char* leaf) {
  const std::string other = name.substr(0, name.rfind('.') + 1) + leaf;
  return file.entries().contains(other) ? other : "";
}

bool has_leaf(const std::string& name, std::span<const char* const> leaves) {
  return std::ranges::contains(leaves, name.substr(name.rfind('.') + 1));
}

std::string scale_of(const TensorFile& file, const std::string& name) {
  for (const char* leaf : kWeightScales) {
    if (std::string scale = sibling(file, name, leaf);
        name.ends_with(".weight") && !scale.empty()) {
      return scale;
    }
  }
  return "";
}

bool serves_a_weight(const TensorFile& file, const std::string& name) {
  return has_leaf(name, kFp8Notes) ||
         (has_leaf(name, kWeightScales) && scale_of(file, sibling(file, name, "weight")) == name);
}

void refuse_pickles(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (std::set<fs::path>{".bin", ".pt", ".pth", ".ckpt"}.contains(entry.path().extension())) {
      throw pickle_refusal(entry.path());
    }
  }
}

}  // namespace

std::optional<fs::path> Checkpoint::find(const fs::path& folder) {
  for (const char* name : kCheckpointNames) {
    if (fs::exists(fs::symlink_status(folder / name))) {
      return folder / name;
    }
  }
  return std::nullopt;
}

std::vector<TensorFile> open_weight_files(const fs::path& place) {
  if (!fs::is_directory(place)) {
    return {open_tensor_file(place)};
  }
  const auto found = Checkpoint::find(place);
  if (!found) {
    refuse_pickles(place);
    throw InputError(place.string(), ": the weights are missing; expected one of ",
                     comma_list(kCheckpointNames));
  }
  if (found->extension() != ".json") {
    return {open_tensor_file(*found)};
  }
  std::vector<TensorFile> files;
  for (const std::string& name : shard_names(*found)) {
    files.push_back(open_tensor_file(place / name));
  }
  return files;
}

Checkpoint::Checkpoint(const fs::path& place)
    : path_(fs::is_directory(place) ? find(place).value_or(place) : place),
      files_(open_weight_files(place)) {
  name_tensors("", {});
}

void Checkpoint::fit(const NameTable& table, const std::function<void()>& rehearse) {
  const auto as_stored = tensors_;
  std::vector<std::string> prefixes = table.prefixes;
  std::erase_if(prefixes, [&](const std::string& prefix) {
    return std::ranges::none_of(as_stored,
                                [&](const auto& each) { return each.first.starts_with(prefix); });
  });
  prefixes.emplace_back();

  std::pair<int64_t, std::string> furthest = {-1, ""};
  for (const std::string& prefix : prefixes) {
    for (const std::vector<Rename>& renames : {table.renames, {}}) {
      try {
        name_tensors(prefix, renames);
        return rehearse();
      } catch (const InputError& error) {
        const int64_t found = std::ranges::count_if(
            tensors_, [](const auto& each) { return each.second.accounted_for; });
        furthest = found > furthest.first ? std::pair(found, std::string(error.what())) : furthest;
      }
    }
  }
  const bool adapts =
      std::ranges::any_of(as_stored, [](const auto& each) { return each.first.contains("lora"); });
  throw InputError(furthest.second,
                   adapts ? ". The file seems to be an adapter, which belongs under lora" : "");
}

void Checkpoint::name_tensors(const std::string& prefix, const std::vector<Rename>& renames) {
  tensors_.clear();
  for (const TensorFile& file : files_) {
    const bool has_fp8 = std::ranges::any_of(
        file.entries(), [](const auto& each) { return each.second.dtype.starts_with("F8_"); });
    for (const auto& [stored, entry] : file.entries()) {
      const bool is_within = stored.starts_with(prefix);
      if ((has_fp8 && serves_a_weight(file, stored)) ||
          (!is_within && is_of_a_whole_model(stored))) {
        continue;
      }
      for (const OwnName& own : own_names(renames, stored.substr(is_within ? prefix.size() : 0))) {
        add(file, stored, own);
        tensors_.at(own.name).scale = has_fp8 ? scale_of(file, stored) : "";
      }
    }
  }
}

void Checkpoint::add(const TensorFile& file, const std::string& stored, const OwnName& own) {
  const auto [other, added] = tensors_.try_emplace(own.name, Stored{&file, stored, "", own.share});
  if (!added) {
    throw other->second.name == stored
        ? file.error(stored, " is also in ", other->second.file->path().string())
        : file.error(stored, " is the same as ", other->second.name);
  }
}

StoredRows Checkpoint::read(const std::string& name, at::IntArrayRef shape) {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    throw InputError(path_.string(), ": tensor ", name, " is missing; the config implies shape ",
                     shape);
  }
  Stored& stored = found->second;
  stored.accounted_for = true;
  const std::vector<int64_t> whole = stored.share.whole_shape(shape);
  const at::IntArrayRef actual = stored.file->entries().at(stored.name).shape;
  if (!are_alike(actual, whole)) {
    throw stored.file->error(stored.name, ": the config implies shape ", at::IntArrayRef(whole),
                             ", found ", actual);
  }
  const StoredRows rows = stored.file->rows(stored.name, stored.scale);
  const bool has_its_rows = rows.height() == (whole.empty() ? 1 : whole.front());
  return stored.share.of(has_its_rows ? rows : StoredRows::of(rows.values().reshape(whole)));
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
    throw first->second.file->error(first->second.name,
                                    others > 0 ? concat(" and ", others, " more have") : " has",
                                    " no place in the model that the config describes");
  }
}

}  // namespace weft
