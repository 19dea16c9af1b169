#include <format>
#include <iostream>

#include "framework/cli/commands.h"
#include "framework/planning/plan_report.h"
#include "framework/session/session.h"
#include "framework/system/text.h"

namespace weft {
namespace {

constexpr size_t kMeshesShown = 8;

/// On one line, as TOML.
std::string toml_text(const Report& value) {
  if (!value.is_structured()) {
    return value.dump();
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    const std::string text = toml_text(item.value());
    parts.push_back(value.is_object() ? concat(item.key(), " = ", text) : text);
  }
  return value.is_object() ? concat("{ ", comma_list(parts), " }")
                           : concat("[", comma_list(parts), "]");
}

void print_table(const std::string& name, const Report& table) {
  std::cout << "\n[" << name << "]\n";
  for (const auto& item : table.items()) {
    const Report& value = item.value();
    std::cout << item.key() << " = ";
    if (!value.is_array() || value.empty() || !value.front().is_object()) {
      std::cout << toml_text(value) << "\n";
      continue;
    }
    std::cout << "[\n";
    for (const Report& row : value) {
      std::cout << "  " << toml_text(row) << ",\n";
    }
    std::cout << "]\n";
  }
}

std::string cells(const std::vector<std::string>& texts) {
  std::string line;
  for (const std::string& text : texts) {
    line += std::format("{:>13}", text);
  }
  return line;
}

void print_ranks(const Report& ranks) {
  std::vector<std::string> lines;
  for (const Report& rank : ranks) {
    const Report& seconds = rank["seconds"];
    lines.push_back(cells({size_text(rank["weight_bytes"]), size_text(rank["peak_bytes"]),
                           size_text(rank["sent_bytes"]), duration_text(seconds["encode"]),
                           duration_text(seconds["denoise"]), duration_text(seconds["decode"])}));
  }
  std::cout << std::format("\n{:>9}", "rank")
            << cells({"weights", "peak", "sent", "encode", "denoise", "decode"}) << "\n";
  for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[first]) {
      ++last;
    }
    std::cout << std::format("{:>9}", last > first ? concat(first, "-", last) : concat(first))
              << lines[first] << "\n";
  }
}

void print_candidates(const Report& report) {
  constexpr int kNameWidth = 50;
  std::cout << std::format("\n  {:{}}", "mesh, on its busiest rank", kNameWidth)
            << cells({"time", "waiting", "peak"}) << "\n";
  size_t place = 0;
  for (const Report& candidate : report["candidates"]) {
    const bool is_chosen = candidate["chosen"];
    if (place++ >= kMeshesShown && !is_chosen) {
      continue;
    }
    const std::string name =
        candidate["mesh"].get<std::string>() + (candidate["fsdp"] ? ", fsdp" : "");
    const Report seconds = candidate.value("seconds", Report());
    std::cout << std::format("{} {:{}}", is_chosen ? '*' : ' ', name, kNameWidth)
              << (seconds.is_null()
                      ? cells({"", "", ""})
                      : cells({duration_text(seconds["total"]), duration_text(seconds["waiting"]),
                               size_text(candidate["peak_bytes"])}))
              << "  " << candidate["verdict"].get<std::string>() << "\n";
  }
  if (place > kMeshesShown) {
    std::cout << "  --json lists all " << place << ".\n";
  }
}

/// Components whose ops have the same servers share a paragraph.
void print_servers(const Report& components) {
  Report sharers = Report::object();
  for (const auto& component : components.items()) {
    std::map<std::string, std::vector<std::string>> by_plugin;
    const Report ops = component.value().value("ops", Report::object());
    for (const auto& op : ops.items()) {
      by_plugin[op.value()].push_back(op.key());
    }
    const Report backends = component.value().value("attention", Report::object());
    for (const auto& backend : backends.items()) {
      by_plugin[backend.value()].push_back(concat("attention (", backend.key(), ")"));
    }
    std::string lines;
    for (const auto& [plugin, served] : by_plugin) {
      lines += std::format("  {:15} {}\n", plugin, comma_list(served));
    }
    if (!lines.empty()) {
      sharers[lines].push_back(component.key());
    }
  }
  for (const auto& group : sharers.items()) {
    std::cout << "\nOps of " << comma_list(group.value().get<std::vector<std::string>>())
              << ", by plugin:\n"
              << group.key();
  }
}

void print_plan(const Report& report, const Layout& layout) {
  const Report& hardware = report["hardware"];
  std::cout << "Mesh: " << layout.degrees.text() << "\nOffload: " << offload_name(layout.offload)
            << "\nTimes and peaks are predictions for the whole job, not measurements.\n"
            << "Hardware: " << hardware["name"].get<std::string>() << ", "
            << hardware["ranks_per_machine"] << " to a machine, "
            << size_text(hardware["memory_bytes"]) << " usable by a rank\n\n";
  for (const auto& component : report["components"].items()) {
    std::cout << std::format("  {:16}", component.key())
              << component.value()["division"].get<std::string>() << "\n";
  }
  print_servers(report["components"]);
  print_ranks(report["ranks"]);
  print_candidates(report);
  print_table("parallel", keys_of(layout));
  for (const std::string name : {"cp_plan", "tp_plan"}) {
    if (report.contains(name)) {
      print_table("parallel." + name, report[name]);
    }
  }
}

}  // namespace

Outcome plan_command(const Options& options, Crew& crew) {
  Session session(options, crew, MissingWeights::assume);
  session.note_warnings_of_orders();
  const Report report = report_plan(session.planner(), session.layout(), session.blueprint());
  if (options.json) {
    std::cout << report_text(report);
  } else {
    print_plan(report, session.layout());
  }
  return {};
}

}  // namespace weft
