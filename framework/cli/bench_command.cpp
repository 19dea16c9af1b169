#include <algorithm>
#include <format>
#include <iostream>

#include "framework/cli/commands.h"
#include "framework/session/session.h"
#include "framework/system/text.h"

namespace weft {
namespace {

double median(std::vector<Seconds> runs, double Seconds::* phase) {
  std::ranges::sort(runs, {}, phase);
  return (runs[runs.size() / 2].*phase + runs[(runs.size() - 1) / 2].*phase) / 2;
}

Denoised run_once(const Engine& engine, const Order& order, Progress& progress) {
  engine.forget_prompts();
  Denoised denoised = engine.denoise(order, progress);
  const auto discard = [](const Tensor& /*pixels*/) {};
  engine.decode(order, denoised, discard, progress);
  return denoised;
}

Report measure(const Engine& engine, const Order& order, int64_t repeat, Progress& progress) {
  const Denoised warm_up = run_once(engine, order, progress);
  const Seconds& first = warm_up.seconds;
  std::vector<Seconds> runs;
  runs.reserve(repeat);
  for (int64_t run = 0; run < repeat; ++run) {
    runs.push_back(run_once(engine, order, progress).seconds);
  }
  const Seconds typical{median(runs, &Seconds::encode), median(runs, &Seconds::denoise),
                        median(runs, &Seconds::decode), first.adapt};
  Report entry = report_request(order, typical, warm_up.skipped);
  entry["seconds"]["step"] = typical.denoise / std::max(entry["steps"].get<double>(), 1.0);
  entry["seconds"]["first_run"] = first.encode + first.denoise + first.decode;
  return entry;
}

void print_timings(const Report& report, int64_t repeat) {
  const auto random = report["random_weights"].get<std::vector<std::string>>();
  std::cout << "device:  " << report["device"].get<std::string>()
            << ", ranks: " << report["plan"]["ranks"] << "\nweights: "
            << (random.empty() ? "from the model's files" : "random in " + comma_list(random))
            << "\nload:    " << duration_text(report["load_seconds"]) << "\nseconds, as medians of "
            << repeat << " runs:\n";
  constexpr std::string_view kRequestColumns = "{:>12}{:>8}{:>7}";
  const std::vector<std::string> phases = {"encode", "denoise", "step", "decode", "first_run"};
  std::cout << std::format(kRequestColumns, "size", "frames", "steps");
  for (const std::string& phase : phases) {
    std::cout << std::format("{:>11}", phase);
  }
  for (const Report& entry : report["requests"]) {
    std::cout << "\n"
              << std::format(kRequestColumns, concat(entry["width"], "x", entry["height"]),
                             entry["num_frames"].get<int64_t>(), entry["steps"].get<int64_t>());
    for (const std::string& phase : phases) {
      std::cout << std::format("{:11.4f}", entry["seconds"][phase].get<double>());
    }
  }
  std::cout << "\n";
}

}  // namespace

Outcome bench_command(const Options& options, Crew& crew) {
  Session session(options, crew, MissingWeights::make_random);
  if (session.needs_ranks()) {
    return session.supervise_ranks();
  }
  session.note_warnings_of_orders();
  const Engine engine = session.load();
  Report& report = session.report();
  report["random_weights"] = session.blueprint().random_components();
  for (const Order& order : session.orders()) {
    report["requests"].push_back(measure(engine, order, options.repeat, session.progress()));
  }
  session.finish_report(engine);

  if (session.leads()) {
    session.progress().clear();
    if (options.json) {
      std::cout << report_text(report);
    } else {
      print_timings(report, options.repeat);
    }
  }
  return {};
}

}  // namespace weft
