#include "framework/session/report_file.h"

#include <fstream>

#include "framework/system/whole_file.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// /dev/stdout is one even where it leads to a regular file.
bool is_stream(const fs::path& file) {
  return fs::is_other(file) || file.parent_path() == "/dev" || file.parent_path() == "/dev/fd";
}

}  // namespace

Report earlier_requests(const fs::path& file) {
  if (is_stream(file) || !fs::is_regular_file(file)) {
    return {};
  }
  const std::string text = read_file(file);
  require_modest_json(text, file);
  const Report report = Report::parse(text, nullptr, /*allow_exceptions=*/false);
  return report.contains("plan") ? report.value("requests", Report()) : Report();
}

void check_report_file(const fs::path& file, const std::vector<Order>& orders) {
  if (is_stream(file)) {
    return;
  }
  require_writable(file);
  if (outputs_of(orders).contains(identity_of(file))) {
    throw InputError("--report: ", file.string(), " is also an output");
  }
  if (fs::exists(file) && !fs::is_empty(file) && !earlier_requests(file).is_array()) {
    throw InputError("--report: ", file.string(),
                     " exists and is not a report; choose another name");
  }
}

Report join_replicas(const std::vector<std::string>& texts) {
  Report joined;
  int64_t replicas = 0;
  for (const std::string& text : texts) {
    if (text.empty()) {
      continue;
    }
    const Report own = Report::parse(text);
    if (replicas++ == 0) {
      joined = own;
      continue;
    }
    for (const char* list : {"ranks", "requests"}) {
      joined[list].insert(joined[list].end(), own[list].begin(), own[list].end());
    }
  }
  joined["replicas"] = replicas;
  Report& requests = joined["requests"];
  std::stable_sort(requests.begin(), requests.end(), [](const Report& one, const Report& other) {
    return one.value(kPlaceKey, -1) < other.value(kPlaceKey, -1);
  });
  for (Report& entry : requests) {
    entry.erase(kPlaceKey);
  }
  return joined;
}

void write_report_file(const fs::path& file, const Report& report) {
  if (!is_stream(file)) {
    write_whole_file(identity_of(file), report_text(report), IfExists::replace);
  } else if (!(std::ofstream(file, std::ios::app) << report_text(report) << std::flush)) {
    throw std::runtime_error(file.string() + ": cannot be written");
  }
}

}  // namespace weft
