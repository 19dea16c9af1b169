#include <format>
#include <iostream>

#include "framework/checking/mesh_check.h"
#include "framework/cli/commands.h"
#include "framework/session/report_file.h"

namespace weft {
namespace {

std::string verdict_of(const Report& mesh) {
  if (mesh.contains("refused")) {
    return "cannot run: " + mesh["refused"].get<std::string>();
  }
  if (!mesh.contains("parts")) {
    return "same";
  }
  const Report& parts = mesh["parts"];
  return std::format("PARTS at {}, by {:.1e}, on rank {}{}", parts["at"].get<std::string>(),
                     parts["difference"].get<double>(), parts["rank"].get<int64_t>(),
                     parts.contains("request") ? concat(", in request ", parts["request"]) : "");
}

void print_findings(const Report& report) {
  constexpr std::string_view kColumns = "{:36}{:>9}{:>9}{:>9}  {}\n";
  const auto random = report["random_weights"].get<std::vector<std::string>>();
  std::cout << std::format("Differences from one rank, relative. The tolerance is {}.\n",
                           report["tolerance"].get<double>())
            << (random.empty() ? "" : concat("Weights are random in ", comma_list(random), ".\n"))
            << std::format(kColumns, "mesh", "blocks", "latents", "pixels", "verdict");
  for (const Report& mesh : report["meshes"]) {
    const auto figure = [&](const char* key) {
      return mesh.contains(key) ? std::format("{:.1e}", mesh[key].get<double>()) : "";
    };
    std::cout << std::format(kColumns, mesh["mesh"].get<std::string>(), figure("blocks"),
                             figure("latents"), figure("pixels"), verdict_of(mesh));
  }
}

}  // namespace

Outcome check_command(const Options& options, Crew& crew) {
  Session session(options, crew, MissingWeights::make_random);
  if (session.needs_ranks()) {
    return session.supervise_ranks();
  }
  session.note_warnings_of_orders();
  const Report report = check_meshes(session);
  if (!session.leads()) {
    return {};
  }
  session.progress().clear();
  if (!options.report.empty()) {
    write_report_file(options.report, report);
  }
  if (options.json) {
    std::cout << report_text(report);
  } else {
    print_findings(report);
  }
  std::cout.flush();
  std::string parted;
  for (const Report& mesh : report["meshes"]) {
    if (mesh.contains("parts")) {
      parted += concat(parted.empty() ? "" : "; ", mesh["mesh"].get<std::string>());
    }
  }
  crew.vitals().begin("comparing");
  return parted.empty() ? Outcome() : Outcome{Outcome::kFailed, "the results differ on " + parted};
}

}  // namespace weft
