#include "framework/planning/plan_report.h"

#include <cmath>

#include "framework/job/plan_tables.h"

namespace weft {
namespace {

std::string division_of(const PlannedComponent& component, const Layout& layout) {
  const ComponentLayout& own = layout.components.at(component.name);
  if (own.ranks == 1) {
    return "whole, on rank 0";
  }
  if (component.role == Role::text_encoder) {
    return concat("weights over ", own.ranks, " ranks");
  }
  if (component.role == Role::autoencoder) {
    const bool by_tiles = component.tiles && !component.tiles->noisy;
    return concat(by_tiles ? "tiles" : "bands of rows", " over ", own.ranks, " ranks");
  }
  Degrees degrees = layout.degrees;
  if (component.role == Role::controlnet) {  // it has one branch
    degrees = {.ulysses = own.cp_plan.inputs.empty() ? 1 : degrees.sequence(),
               .tensor = own.tp_plan.empty() ? 1 : degrees.tensor};
  }
  std::vector<std::string> parts;
  for (const auto& [what, ranks] : {std::pair("branches", degrees.cfg),
                                    {"tokens", degrees.sequence()},
                                    {"weights", degrees.tensor},
                                    {"stored weights", layout.fsdp ? own.ranks : 1}}) {
    if (ranks > 1) {
      parts.push_back(concat(what, " over ", ranks, " ranks"));
    }
  }
  return parts.empty() ? "whole, on each rank" : comma_list(parts);
}

Report report_forecast(const Forecast& forecast) {
  return {{"weight_bytes", forecast.weight_bytes},
          {"peak_bytes", forecast.peak_bytes},
          {"sent_bytes", forecast.total().sent_bytes},
          {"operations",
           {{"encode", forecast.encode.operations},
            {"denoise", forecast.denoise.operations},
            {"decode", forecast.decode.operations}}},
          {"seconds",
           {{"encode", forecast.encode.seconds},
            {"denoise", forecast.denoise.seconds},
            {"decode", forecast.decode.seconds},
            {"waiting", forecast.total().waiting},
            {"total", forecast.total().seconds}}}};
}

std::string verdict_on(const Candidate& candidate, const Candidate& best) {
  if (!candidate.refusal.empty()) {
    return candidate.refusal.substr(0, candidate.refusal.find(". This mesh"));
  }
  if (!candidate.fits) {
    return "does not fit in memory";
  }
  if (&candidate == &best) {
    return "the fastest that fits";
  }
  const Cost more = candidate.forecast.total() + best.forecast.total() * -1;
  const long percent = std::lround(100 * more.seconds / best.forecast.total().seconds);
  if (percent == 0) {
    return "about as fast";
  }
  return concat(percent, "% slower: ",
                more.waiting > more.seconds / 2 ? "it waits longer for transfers"
                                                : "a rank has more work, or smaller kernels");
}

}  // namespace

Report report_plan(Planner& planner, const Layout& layout, const Blueprint& blueprint) {
  const Hardware& hardware = planner.hardware();
  Report report = {{"predicted", true},
                   {"hardware",
                    {{"name", hardware.name},
                     {"ranks_per_machine", hardware.ranks_per_machine},
                     {"memory_bytes", planner.memory_limit()}}}};
  report.update(report_arrangement(layout));
  for (const PlannedComponent& component : blueprint.components()) {
    const ComponentLayout& own = layout.components.at(component.name);
    Report entry = {{"ranks", own.ranks},
                    {"dtype", dtype_name(component.dtype)},
                    {"division", division_of(component, layout)}};
    // The kernels of a device that is only described are not loaded.
    if (blueprint.has_real_device()) {
      entry["ops"] = component.ops.value().plugins();
      entry["attention"] = Report::object();
      for (const std::string& name : component.attention_backends) {
        entry["attention"][name] = blueprint.registry().plugin_of<AttentionFactory>(name);
      }
    }
    // The transformer's plans stand where a job gives them.
    const bool denoises = component.role == Role::transformer;
    if (denoises && !own.cp_plan.inputs.empty()) {
      report["cp_plan"] = table_of(own.cp_plan);
    }
    if (!own.tp_plan.empty()) {
      (denoises ? report : entry)["tp_plan"] = table_of(own.tp_plan);
    }
    report["components"][component.name] = entry;
  }
  for (const Forecast& rank : planner.forecast(layout)) {
    report["ranks"].push_back(report_forecast(rank));
  }
  const std::vector<Candidate> candidates = planner.candidates(/*any_degrees=*/true);
  for (const Candidate& candidate : candidates) {
    Report entry = {{"mesh", candidate.arrangement.degrees.text()},
                    {"chosen", candidate.arrangement.degrees == layout.degrees},
                    {"verdict", verdict_on(candidate, candidates.front())}};
    entry.update(report_arrangement(candidate.arrangement));
    if (candidate.refusal.empty()) {
      entry.update(report_forecast(candidate.forecast));
    }
    report["candidates"].push_back(entry);
  }
  return report;
}

}  // namespace weft
