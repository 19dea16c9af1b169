#include "framework/launch/outcome.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace weft {

void to_json(nlohmann::json& table, const Outcome& outcome) {
  table = {{"status", outcome.status}, {"message", outcome.message}};
}

void from_json(const nlohmann::json& table, Outcome& outcome) {
  outcome = {table.at("status"), table.at("message")};
}

void print_failure(const Outcome& outcome) {
  if (outcome.status != 0) {
    std::cerr << "weft: " + outcome.message + "\n";  // in one write, as ranks share the stream
  }
}

}  // namespace weft
