#include "framework/engine/model_folder.h"

#include "framework/engine/input_files.h"
#include "framework/hub/address.h"
#include "framework/hub/locate.h"
#include "framework/job/input_keys.h"
#include "weft/files.h"

namespace weft {

namespace {

namespace fs = std::filesystem;

/// Puts the key before what is wrong with its place.
fs::path locate(const fs::path& place, const char* key, fs::path (*local)(const std::string&)) {
  try {
    fs::path path = local(place);
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      throw InputError(path.string(),
                       " is not a folder; expected a model in diffusers' layout, or a Hugging Face "
                       "id such as OWNER/NAME");
    }
    return path;
  } catch (const InputError& error) {
    throw InputError(key, ": ", error.what());
  }
}

/// Puts the key before what is wrong with its file.
template <class Open>
std::invoke_result_t<Open> open_input(const Settings& request, const std::string& key,
                                      const Open& open) {
  TORCH_CHECK(std::ranges::contains(kInputKeys, key), key, " is not a key that names an input");
  try {
    return open();
  } catch (const InputError& error) {
    throw request.error(key, error.what());
  } catch (const UncheckedClip& clip) {
    throw UncheckedClip{[=] { open_input(request, key, clip.check); }};
  }
}

}  // namespace

ModelFolder::ModelFolder(const fs::path& place, const Registry& registry, Phases phases,
                         const std::vector<fs::path>& controlnets)
    : place_(place),
      path_(locate(place, "model.path", local_model)),
      registry_(&registry),
      phases_(phases),
      index_(read_json(index_file())) {
  for (const fs::path& each : controlnets) {
    controlnets_.emplace(controlnet_name(controlnets_.size()),
                         Folder{each, locate(each, "model.controlnet", local_component)});
  }
}

ModelFolder::Folder ModelFolder::folder_of(const std::string& part) const {
  if (controlnets_.contains(part)) {
    return controlnets_.at(part);
  }
  return {part.empty() ? place_ : place_ / part, path_ / part};
}

fs::path ModelFolder::path_of(const std::string& part) const { return folder_of(part).path; }

fs::path ModelFolder::weights_of(const std::string& part) const {
  return local_weights(folder_of(part).place);
}

std::string ModelFolder::name(const std::string& part) const {
  const fs::path place = folder_of(part).place;
  return is_on_hub(place.native()) ? HubAddress::parse(place).name()
                                   : fs::canonical(place).filename().string();
}

std::string ModelFolder::pipeline_class() const {
  return index().require<std::string>("_class_name");
}

std::string ModelFolder::class_of(const std::string& part) const {
  if (controlnets_.contains(part)) {
    return config(part).require<std::string>("_class_name");
  }
  const nlohmann::json entry = index_.value(part, nlohmann::json());
  if (!entry.is_array() || entry.size() != 2 || !entry[1].is_string()) {
    throw InputError(index_file(), ": ", part, ": expected [library, class], found ", entry.dump());
  }
  return entry[1];
}

Settings ModelFolder::index() const { return {index_, index_file() + ": "}; }

bool ModelFolder::has(const std::string& component) const {
  const nlohmann::json entry = index_.value(component, nlohmann::json());
  return controlnets_.contains(component) ||
         (entry.is_array() && !entry.empty() && !entry.back().is_null());
}

Settings ModelFolder::config(const std::string& component) const {
  if (!configs_.contains(component)) {
    configs_[component] = read_config(component);
  }
  return configs_[component].overridden_by({});
}

Settings ModelFolder::read_config(const std::string& component) const {
  const fs::path folder = path_of(component);
  if (component.ends_with("processor")) {  // transformers 5 saves an image processor inside another
    return fs::exists(folder / "processor_config.json") &&
                   !fs::exists(folder / "preprocessor_config.json")
               ? Settings::from_config(folder / "processor_config.json").table("image_processor")
               : Settings::from_config(folder / "preprocessor_config.json");
  }
  return Settings::from_config(
      folder / (component == "scheduler" ? "scheduler_config.json" : "config.json"));
}

std::shared_ptr<const Tokenizer> ModelFolder::tokenizer(const std::string& name) const {
  const auto make = registry_->get<TokenizerFactory>(class_of(name), index_file());
  try {
    auto& tokenizer = tokenizers_[name];
    return tokenizer ? tokenizer : tokenizer = make(path_ / name);
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError((path_ / name).string(), ": not a valid ", class_of(name), ": ", error.what());
  }
}

std::vector<std::shared_ptr<const Picture>> ModelFolder::pictures(const Settings& request,
                                                                  const std::string& key,
                                                                  size_t most) const {
  const auto files = request.list<std::string>(key);
  if (files.size() > most) {
    throw request.error(key, concat("expected at most ", most, " pictures, found ", files.size()));
  }
  std::vector<std::shared_ptr<const Picture>> pictures;
  pictures.reserve(files.size());
  for (const std::string& file : files) {
    pictures.push_back(phases_ == Phases::decoding
                           ? std::make_shared<SpentInput>(Extent{1, 1})
                           : open_input(request, key, [&] { return open_picture(file); }));
  }
  return pictures;
}

std::shared_ptr<const Clip> ModelFolder::clip(const Settings& request, const std::string& key,
                                              int64_t most_frames) const {
  const auto files = request.list<std::string>(key);
  if (files.empty()) {
    return nullptr;
  }
  return phases_ == Phases::decoding
             ? std::make_shared<SpentInput>(Extent{1, 1, most_frames})
             : open_input(request, key, [&] { return open_clip(files, most_frames); });
}

std::optional<StoredLatents> ModelFolder::latents(const Settings& request,
                                                  const std::string& key) const {
  const auto file = request.find<std::string>(key);
  if (!file) {
    return std::nullopt;
  }
  return phases_ == Phases::decoding
             ? StoredLatents{{1, 1}}
             : open_input(request, key, [&] { return open_latents(*file); });
}

}  // namespace weft
