#include "framework/server/views.h"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <cmath>
#include <cstring>

#include "framework/server/base64.h"
#include "framework/system/mapped_file.h"
#include "framework/system/text.h"

namespace weft {
namespace {

using nlohmann::json;

std::string size_of(const Summary& summary) { return concat(summary.width, "x", summary.height); }

/// Decoding counts as one more step.
int64_t percent_of(const Standing& standing, const Summary& summary) {
  return standing.phase == Phase::completed
             ? 100
             : 100 * standing.step / (summary.steps * summary.count + 1);
}

}  // namespace

std::string without_folders(std::string message, std::vector<std::string> known_paths) {
  // Known ones may hold spaces. The longest go first, as they may begin with the others.
  for (std::string& path : known_paths) {
    path.erase(path.rfind('/') + 1);
  }
  std::ranges::sort(known_paths, std::greater(), &std::string::size);
  for (const std::string& folder : known_paths) {
    if (folder.size() > 1) {
      boost::erase_all(message, folder);
    }
  }
  for (size_t at = message.find('/'); at != std::string::npos; at = message.find('/', at + 1)) {
    const bool begins_word = at == 0 || std::strchr(" \n\"'([", message[at - 1]) != nullptr;
    if (begins_word && message.compare(at, 4, "/v1/") != 0) {
      message.erase(at, message.rfind('/', message.find_first_of(" \n", at)) + 1 - at);
    }
  }
  return message;
}

json model_view(const Offer& offer, int64_t created_at) {
  const ServeOptions& serve = offer.serve;
  json adapters = json::array();
  for (const auto& [name, tables] : serve.adapters) {
    adapters.push_back(name);
  }
  return {{"id", offer.model},
          {"object", "model"},
          {"created", created_at},
          {"owned_by", "weft"},
          {"makes", offer.usual.frame_rate > 0 ? "videos" : "images"},
          {"defaults", offer.defaults},
          {"adapters", adapters},
          {"limits",
           {{"max_queue", serve.max_queue},
            {"max_body_mib", serve.max_body_mib},
            {"max_pixels", serve.max_pixels},
            {"max_frames", serve.max_frames},
            {"max_steps", serve.max_steps},
            {"max_n", serve.max_n},
            {"max_stored", serve.max_stored},
            {"max_stored_mib", serve.max_stored_mib},
            {"keep_seconds", serve.keep_seconds}}}};
}

json request_view(const Entry& entry, const Offer& offer) {
  const Standing standing = entry.ticket->standing();
  const Summary& summary = entry.ticket->summary();
  json view = {{"id", entry.id},
               {"object", entry.endpoint == Endpoint::videos ? "video" : "image"},
               {"model", offer.model},
               {"status", phase_name(standing.phase)},
               {"progress", percent_of(standing, summary)},
               {"created_at", entry.created_at},
               {"completed_at", nullptr},
               {"expires_at", nullptr},
               {"error", nullptr},
               {"prompt", entry.prompt},
               {"size", size_of(summary)},
               {"stage", standing.stage},
               {"step", standing.step},
               {"steps", summary.steps * summary.count},
               {"n", summary.count},
               {"seed", summary.seed},
               {"warnings", summary.warnings}};
  if (entry.endpoint == Endpoint::videos) {
    view["seconds"] = concat(static_cast<double>(summary.frames - 1) / summary.frame_rate);
    view["num_frames"] = summary.frames;
  }
  if (standing.has_ended()) {
    const int64_t ended_at = entry.created_at + std::lround(standing.seconds);
    view.update({{"completed_at", ended_at}, {"expires_at", ended_at + offer.serve.keep_seconds}});
  }
  if (standing.phase == Phase::failed) {
    view["error"] = {{"code", "generation_failed"},
                     {"message", without_folders(standing.failure.message, offer.paths)}};
  }
  return view;
}

json pictures_view(const Entry& entry) {
  const Summary& summary = entry.ticket->summary();
  return {{"id", entry.id},           {"created", entry.created_at},
          {"size", size_of(summary)}, {"output_format", summary.format},
          {"seed", summary.seed},     {"warnings", summary.warnings}};
}

void append_picture(std::string& text, json fields, const Entry& entry, int64_t index,
                    const std::string& origin) {
  const std::filesystem::path file = entry.ticket->file(index);
  fields["report"] = entry.ticket->report(index);
  fields["report"].erase("warnings");  // the answer has them
  if (entry.is_stored) {
    fields["url"] = concat(origin, "/results/", entry.secret, "/", file.filename().string());
    text += json_text(fields);
    return;
  }
  // Escaping megabytes of base64, which needs none, would take longer than all the rest.
  const MappedFile mapped(file);
  text.reserve(text.size() + 2 * mapped.bytes().size());
  text += R"({"b64_json":")";
  append_base64(text, mapped.bytes());
  text += "\"," + json_text(fields).substr(1);
}

}  // namespace weft
