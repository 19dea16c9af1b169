#include "framework/engine/model_folder.h"

#include "weft/files.h"

namespace weft {

namespace fs = std::filesystem;

ModelFolder::ModelFolder(fs::path path, const Registry& registry)
    : path_(std::move(path)), registry_(&registry) {
  if (std::error_code ignored; !fs::is_directory(path_, ignored)) {
    throw InputError(
        "model.path: ", path_.string(),
        " is not a folder; expected a model in diffusers' layout, such as `hf download "
        "OWNER/NAME --local-dir FOLDER` fetches");
  }
  index_ = read_json(index_file());
}

std::string ModelFolder::name() const { return fs::canonical(path_).filename(); }

std::string ModelFolder::pipeline_class() const {
  return index().require<std::string>("_class_name");
}

std::string ModelFolder::class_of(const std::string& part) const {
  const nlohmann::json entry = index_.value(part, nlohmann::json());
  if (!entry.is_array() || entry.size() != 2 || !entry[1].is_string()) {
    throw InputError(index_file(), ": ", part, ": expected [library, class], found ", entry.dump());
  }
  return entry[1];
}

Settings ModelFolder::index() const { return {index_, index_file() + ": "}; }

bool ModelFolder::has(const std::string& component) const {
  const nlohmann::json entry = index_.value(component, nlohmann::json());
  return entry.is_array() && !entry.empty() && !entry.back().is_null();
}

Settings ModelFolder::config(const std::string& component) const {
  return Settings::from_config(
      path_ / component / (component == "scheduler" ? "scheduler_config.json" : "config.json"));
}

std::shared_ptr<const Tokenizer> ModelFolder::tokenizer(const std::string& name) const {
  const auto make = registry_->get<TokenizerFactory>(class_of(name), index_file());
  try {
    return make(path_ / name);
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError((path_ / name).string(), ": not a valid ", class_of(name), ": ", error.what());
  }
}

}  // namespace weft
