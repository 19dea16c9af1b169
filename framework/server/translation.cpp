#include "framework/server/translation.h"

#include <algorithm>
#include <cmath>

#include "framework/job/input_keys.h"
#include "framework/media/alpha_mask.h"
#include "framework/server/uploads.h"
#include "framework/system/text.h"

namespace weft {
namespace {

using nlohmann::json;

constexpr size_t kLongestText = 32'000;
constexpr size_t kLongestId = 64;
constexpr size_t kMostAdapters = 8;
constexpr int64_t kMostMaskPixels = 25'000'000;
/// OpenAI's settings for its own models. Clients send them unasked, so they only earn a warning.
constexpr std::array kIdleFields = {"background",     "input_fidelity",     "moderation", "quality",
                                    "partial_images", "output_compression", "style"};
/// These say who asks, and nothing of the result.
constexpr std::array kLabels = {"user", "safety_identifier"};

void require_short_texts(const json& value, const std::string& key) {
  const size_t length = value.is_string() ? value.get<std::string_view>().size() : 0;
  if (std::max(length, key.size()) > kLongestText) {
    throw InputError(key.substr(0, kLongestId), ": expected at most ", kLongestText, " bytes");
  }
  if (value.is_structured()) {
    for (const auto& item : value.items()) {
      require_short_texts(item.value(), value.is_object() ? item.key() : key);
    }
  }
}

/// The tables of `lora` for a name from the job's list, or for a table of a name and a scale.
json listed_adapters(const json& choice, const ServeOptions& serve) {
  const Settings table(choice.is_object() ? choice : json{{"name", choice}}, "lora.");
  const auto listed = serve.adapters.find(table.get<std::string>("name", ""));
  if (listed == serve.adapters.end()) {
    std::vector<std::string> names;
    std::ranges::transform(serve.adapters, std::back_inserter(names),
                           [](const auto& each) { return each.first; });
    throw InputError("lora: expected the name of an adapter that the server lists; ",
                     names.empty() ? "it lists none" : "they are " + comma_list(names));
  }
  const double scale = table.get("scale", 1.0);
  table.refuse_unknown_keys();
  json adapters = listed->second;
  for (json& adapter : adapters) {
    adapter["scale"] = adapter.value("scale", 1.0) * scale;
  }
  return adapters;
}

/// Takes OpenAI's fields out of a table one by one, and puts weft's keys in their place.
class Translator {
 public:
  Translator(Endpoint endpoint, json fields, const Offer& offer)
      : offer_(&offer), result_{endpoint}, keys_(std::move(fields)) {}

  Submission run() && {
    if (result_.endpoint == Endpoint::videos) {
      read_video_fields();
    } else {
      read_picture_fields();
    }
    read_common_fields();
    read_size();
    result_.inputs = store_uploads(keys_);
    require_short_texts(keys_, "");
    read_adapters();
    result_.keys = std::move(keys_);
    return std::move(result_);
  }

 private:
  bool makes_videos() const { return offer_->usual.frame_rate > 0; }
  bool has(const std::string& key) const { return keys_.contains(key) && !keys_[key].is_null(); }

  /// Null if it is absent.
  json take(const std::string& field) {
    json value = std::move(keys_[field]);
    keys_.erase(field);
    return value;
  }

  Settings take_checked(const std::string& field) {
    const json table = {{field, take(field)}};
    require_short_texts(table, "");
    return {table, ""};
  }

  template <class T>
  T take(const std::string& field, T fallback) {
    return take_checked(field).get(field, std::move(fallback));
  }

  std::string take_choice(const std::string& field, const std::vector<std::string>& choices) {
    return take_checked(field).choice(field, choices);
  }

  void put(const std::string& key, json value, const std::string& field) {
    if (has(key)) {
      throw InputError(field, ": stands for ", key, ", which is given too");
    }
    keys_[key] = std::move(value);
  }

  void rename(const std::string& field, const std::string& key) {
    if (json value = take(field); !value.is_null()) {
      put(key, std::move(value), field);
    }
  }

  void read_common_fields() {
    result_.id = take<std::string>("request_id", "");
    const auto is_plain = [](unsigned char each) {
      return std::isalnum(each) != 0 || each == '-' || each == '_';
    };
    if (result_.id.size() > kLongestId || !std::ranges::all_of(result_.id, is_plain)) {
      throw InputError("request_id: expected at most ", kLongestId, " letters, digits, - and _");
    }
    if (take("model", offer_->model) != offer_->model) {
      result_.warnings.push_back("model has no effect: this server has only " + offer_->model);
    }
    if (has("background") && keys_["background"] == "transparent") {
      throw InputError("background: the model makes no transparency");
    }
    for (const char* field : kIdleFields) {
      if (const json value = take(field); !value.is_null() && value != "auto") {
        result_.warnings.push_back(concat(field, " has no effect"));
      }
    }
    for (const char* field : kLabels) {
      take(field);
    }
    if (has("n")) {
      put(makes_videos() ? "num_videos_per_prompt" : "num_images_per_prompt",
          take_checked("n").integer("n", 1, {1, offer_->serve.max_n}), "n");
    }
    take("n");  // even if it is null
  }

  void read_size() {
    const auto size = take<std::string>("size", "auto");
    if (size == "auto") {
      return;
    }
    const size_t cross = size.find('x');
    const auto width = number_in<int64_t>(size.substr(0, cross));
    const auto height = number_in<int64_t>(size.substr(cross + 1));
    if (cross == std::string::npos || !width || !height) {
      throw InputError("size: expected auto or WIDTHxHEIGHT, such as 1024x768");
    }
    put("width", *width, "size");
    put("height", *height, "size");
  }

  void read_picture_fields() {
    result_.format = take_choice("output_format", {"png", "jpeg", "webp", "safetensors"});
    result_.is_stored = take_choice("response_format", {"b64_json", "url"}) == "url";
    result_.streams = take("stream", false);
    if (makes_videos() && !has("num_frames")) {
      keys_["num_frames"] = 1;
    }
    if (result_.endpoint == Endpoint::edits) {
      read_edit_fields();
    }
  }

  void read_edit_fields() {
    rename("images", "image");
    if (!has("image")) {
      throw InputError("image: missing; expected the picture to edit");
    }
    if (json& image = keys_["image"]; image.is_array() && image.size() == 1) {
      image = json(image[0]);
    }
    if (const json mask = take("mask"); !mask.is_null()) {
      // OpenAI's is transparent where weft's is light.
      const std::string file = uploaded_bytes("mask", mask);
      put("mask_image", as_upload(mask_from_alpha(file, kMostMaskPixels).value_or(file)), "mask");
    }
  }

  void read_video_fields() {
    if (!makes_videos()) {
      throw InputError(offer_->model, " makes pictures; see /v1/images/generations");
    }
    result_.format = take_choice("output_format", {"mp4", "gif", "safetensors"});
    result_.is_stored = true;
    rename("input_reference", "image");
    if (const json given = take("seconds"); !given.is_null()) {
      constexpr double kLongest = 3600;
      const double seconds =
          given.is_number()
              ? given.get<double>()
              : number_in<double>(given.is_string() ? given.get<std::string>() : "").value_or(0);
      if (!(seconds > 0 && seconds <= kLongest)) {
        throw InputError("seconds: expected a number above 0 and at most ", kLongest);
      }
      const double rate = has("frame_rate") && keys_["frame_rate"].is_number()
                              ? keys_["frame_rate"].get<double>()
                              : offer_->usual.frame_rate;
      put("num_frames", std::round(seconds * rate) + 1, "seconds");
    }
  }

  void read_adapters() {
    const json given = take(kAdaptersKey);
    if (given.is_null()) {
      return;
    }
    const json choices = given.is_array() ? given : json::array({given});
    if (choices.size() > kMostAdapters) {
      throw InputError("lora: expected at most ", kMostAdapters, " adapters");
    }
    json& adapters = keys_[kAdaptersKey] = json::array();
    for (const json& choice : choices) {
      const json listed = listed_adapters(choice, offer_->serve);
      adapters.insert(adapters.end(), listed.begin(), listed.end());
    }
  }

  const Offer* offer_;
  Submission result_;
  json keys_;
};

}  // namespace

Submission translate(Endpoint endpoint, json fields, const Offer& offer) {
  return Translator(endpoint, std::move(fields), offer).run();
}

void require_within_limits(const Summary& summary, const ServeOptions& limits) {
  const auto require = [](int64_t found, int64_t most, const char* things, const char* key) {
    if (found > most) {
      throw InputError("expected at most ", most, " ", things, ", found ", found,
                       "; the limit is serve.", key);
    }
  };
  require(summary.width * summary.height, limits.max_pixels, "pixels", "max_pixels");
  require(summary.frames, limits.max_frames, "frames", "max_frames");
  require(summary.steps, limits.max_steps, "steps", "max_steps");
  require(summary.count, limits.max_n, "results", "max_n");
}

}  // namespace weft
