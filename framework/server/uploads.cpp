#include "framework/server/uploads.h"

#include <algorithm>
#include <fstream>

#include "framework/job/input_keys.h"
#include "framework/media/picture_reader.h"
#include "framework/server/base64.h"
#include "weft/error.h"

namespace weft {
namespace {

using nlohmann::json;

constexpr int kMostFiles = 256;
constexpr int64_t kMostPixels = 600'000'000;  // as many frames of 1920x1080 fit

class Uploads {
 public:
  /// Looks at every depth, wherever a pipeline might.
  void store_all_in(json& value, const std::string& key) {
    const bool is_input = std::ranges::contains(kInputKeys, key);
    if (value.is_array()) {
      for (json& item : value) {
        store_all_in(item, key);
      }
    } else if (is_input && !value.is_null() && !value.is_number()) {  // as in cache.mask
      value = store(key, uploaded_bytes(key, value));
    } else if (value.is_object()) {
      for (const auto& item : value.items()) {
        store_all_in(item.value(), item.key());
      }
    } else if (value.is_binary()) {
      throw InputError(key, ": takes no file; these keys do: ", comma_list(kInputKeys));
    }
  }

  std::shared_ptr<ScratchFolder> folder;

 private:
  /// The name goes into the result's metadata, so the same request gives the same one.
  std::string store(const std::string& key, const std::string& bytes) {
    if (++files_ > kMostFiles) {
      throw InputError(key, ": expected at most ", kMostFiles, " files in all");
    }
    try {
      pixels_ += pixels_in(bytes);
    } catch (const InputError& cause) {
      throw InputError(key, ": ", cause.what());
    }
    if (pixels_ > kMostPixels) {
      throw InputError(key, ": expected pictures of at most ", kMostPixels, " pixels in all");
    }
    folder = folder ? folder : std::make_shared<ScratchFolder>();
    const std::filesystem::path file = folder->path() / concat("upload-", files_);
    if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush)) {
      throw std::runtime_error("an upload could not be written to the temporary folder");
    }
    return file;
  }

  int files_ = 0;
  int64_t pixels_ = 0;
};

}  // namespace

std::string uploaded_bytes(const std::string& key, const json& value) {
  if (value.is_binary()) {
    return {value.get_binary().begin(), value.get_binary().end()};
  }
  if (value.is_object() && value.size() == 1 && value.contains("image_url")) {  // as OpenAI has it
    return uploaded_bytes(key, value["image_url"]);
  }
  constexpr std::string_view kMark = ";base64,";
  const auto url = value.is_string() ? value.get<std::string_view>() : "";
  if (const size_t mark = url.find(kMark); url.starts_with("data:") && mark != std::string::npos) {
    if (auto bytes = from_base64(url.substr(mark + kMark.size()))) {
      return std::move(*bytes);
    }
  }
  throw InputError(key,
                   ": expected an uploaded file, or a data: URL in base64; the server opens no "
                   "path or address that a request names");
}

json as_upload(std::string_view bytes) {
  return json::binary(std::vector<uint8_t>(bytes.begin(), bytes.end()));
}

std::shared_ptr<ScratchFolder> store_uploads(json& keys) {
  Uploads uploads;
  uploads.store_all_in(keys, "");
  return uploads.folder;
}

}  // namespace weft
