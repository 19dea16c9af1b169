#include "framework/job/input_keys.h"

namespace weft {

void visit_paths(nlohmann::json& table, const char* key, const PathVisitor& visit) {
  if (!table.contains(key)) {
    return;
  }
  for (nlohmann::json& item : table[key]) {  // a single value is its own only item
    if (item.is_string() && !item.get_ref<std::string&>().empty()) {
      visit(item.get_ref<std::string&>());
    }
  }
}

void visit_inputs(nlohmann::json& request, const PathVisitor& visit) {
  for (const char* key : kInputKeys) {
    visit_paths(request, key, visit);
  }
  if (request.contains(kConditionsKey)) {
    for (nlohmann::json& condition : request[kConditionsKey]) {
      visit_inputs(condition, visit);
    }
  }
}

void erase_inputs(nlohmann::json& request) {
  request.erase(kConditionsKey);
  for (const char* key : kInputKeys) {
    request.erase(key);
  }
}

void visit_adapters(nlohmann::json& request, const PathVisitor& visit) {
  if (!request.contains(kAdaptersKey)) {
    return;
  }
  if (request[kAdaptersKey].is_object()) {
    visit_paths(request[kAdaptersKey], "path", visit);
    return;
  }
  visit_paths(request, kAdaptersKey, visit);
  for (nlohmann::json& adapter : request[kAdaptersKey]) {
    visit_paths(adapter, "path", visit);
  }
}

}  // namespace weft
