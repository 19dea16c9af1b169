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

}  // namespace weft
