#include "framework/job/serve_options.h"

namespace weft {
namespace {

using nlohmann::json;

json as_list_of_tables(const json& adapters) {
  json list = adapters.is_array() ? adapters : json::array({adapters});
  for (json& adapter : list) {
    adapter = adapter.is_object() ? adapter : json{{"path", adapter}};
  }
  return list;
}

}  // namespace

ServeOptions::ServeOptions(const Settings& table, const json& written)
    : inputs(table.get("inputs", true)),
      max_queue(table.integer("max_queue", 64, {1, 400})),  // each may hold a connection
      max_body_mib(table.integer("max_body_mib", 32, {1, 1024})),
      max_pixels(table.integer("max_pixels", int64_t{2048} * 2048, {1, int64_t{1} << 28})),
      max_frames(table.integer("max_frames", 257, {1, 4001})),
      max_steps(table.integer("max_steps", 200, {1, 1000})),
      max_n(table.integer("max_n", 10, {1, 256})),
      max_stored(table.integer("max_stored", 100, {1, 10'000})),
      max_stored_mib(table.integer("max_stored_mib", 2048, {1, 1 << 24})),
      keep_seconds(table.integer("keep_seconds", 3600, {1, int64_t{366} * 86400})) {
  table.table("adapters");  // checking a request reports what is wrong inside
  table.refuse_unknown_keys();
  const json listed = written.value("adapters", json::object());
  for (const auto& item : listed.items()) {
    adapters[item.key()] = as_list_of_tables(item.value());
  }
}

}  // namespace weft
