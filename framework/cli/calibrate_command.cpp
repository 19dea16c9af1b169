#include <format>
#include <iostream>

#include "framework/calibration/samples.h"
#include "framework/calibration/schedule_search.h"
#include "framework/calibration/trials.h"
#include "framework/cli/commands.h"
#include "framework/engine/cache_choice.h"
#include "framework/session/session.h"

namespace weft {
namespace {

Report table_of(const FixedSchedule& schedule) {
  return {{"method", "dbcache"},
          {"first_blocks", schedule.first_blocks},
          {"last_blocks", schedule.last_blocks},
          {"taylor_order", schedule.taylor_order},
          {"mask", schedule.mask}};
}

Trials::Cache cache_of(const FixedSchedule& schedule, const Blueprint& blueprint) {
  Warnings none;
  return choose_cache({table_of(schedule), ""}, blueprint, std::ssize(schedule.mask), none);
}

int64_t fewest_blocks(const Blueprint& blueprint) {
  int64_t fewest = std::numeric_limits<int64_t>::max();
  for (const PlannedComponent& each : blueprint.components()) {
    fewest = each.role == Role::transformer ? std::min(fewest, each.blocks) : fewest;
  }
  return fewest;
}

std::vector<FixedSchedule> search(Session& session, const Engine& engine, Samples& samples) {
  const Options& options = session.options();
  Progress& progress = session.progress();
  progress.note(concat("running ", options.samples, " samples in full"));
  Trials trials(engine, samples.to_search_on(options.samples), progress);
  int64_t tried = 0;
  const auto judge = [&](const FixedSchedule& schedule, double floor) {
    const double ssim = trials.lowest_ssim(cache_of(schedule, session.blueprint()), floor);
    progress.note(std::format("trial {} of at most {}: {} of {} steps computed, SSIM {:.4f}",
                              ++tried, options.trials, std::ranges::count(schedule.mask, 1),
                              samples.steps(), ssim));
    return ssim;
  };
  return search_schedules(
      {samples.steps(), fewest_blocks(session.blueprint()), options.min_ssim, options.trials},
      judge);
}

/// The fastest of the schedules that is as good on samples that had no part in the search.
Report confirm(Session& session, const Engine& engine, Samples& samples,
               std::vector<FixedSchedule> schedules) {
  const Options& options = session.options();
  for (; !schedules.empty(); schedules.pop_back()) {
    session.progress().note(concat("measuring on ", options.samples, " new samples"));
    const Measurement measured =
        Trials(engine, samples.to_measure_on(options.samples), session.progress())
            .measure(cache_of(schedules.back(), session.blueprint()));
    if (measured.lowest_ssim >= options.min_ssim) {
      return {{"cache", table_of(schedules.back())},
              {"measured",
               {{"samples", options.samples},
                {"new_prompts", samples.has_several_prompts()},
                {"ssim", measured.mean.ssim},
                {"lowest_ssim", measured.lowest_ssim},
                {"psnr", measured.mean.psnr},
                {"denoising_gain", measured.denoising_gain},
                {"whole_gain", measured.whole_gain}}}};
    }
    session.progress().note(
        concat("their lowest SSIM is ", measured.lowest_ssim, ", so a slower schedule follows"));
  }
  return {{"cache", {{"method", "none"}}}};
}

void print_calibration(const Report& result, double min_ssim) {
  if (result.contains("measured")) {
    const Report& measured = result["measured"];
    const auto figure = [&](const char* key, int decimals) {
      return std::format("{:.{}f}", measured[key].get<double>(), decimals);
    };
    std::cout << "# Measured on " << measured["samples"] << " samples, with "
              << (measured["new_prompts"] ? "prompts and seeds" : "the job's one prompt and seeds")
              << " that were not searched on:\n# denoising is " << figure("denoising_gain", 2)
              << " times as fast, and a whole request " << figure("whole_gain", 2)
              << " times;\n# SSIM " << figure("ssim", 4) << " (lowest " << figure("lowest_ssim", 4)
              << "), PSNR " << figure("psnr", 1) << " dB.\n";
  } else {
    std::cout << "# No schedule that was tried keeps an SSIM of " << min_ssim << ".\n";
  }
  std::cout << "[cache]\n";
  for (const auto& item : result["cache"].items()) {
    std::cout << item.key() << " = "
              << (item.value().is_array() ? concat("[", comma_list(item.value()), "]")
                                          : item.value().dump())
              << "\n";
  }
}

}  // namespace

Outcome calibrate_command(const Options& options, Crew& crew) {
  Session session(options, crew, MissingWeights::refuse);
  Samples samples(session.orders());
  if (samples.steps() < 2) {
    throw InputError("there is nothing to skip: the first request has fewer than 2 steps");
  }
  if (session.needs_ranks()) {
    return session.supervise_ranks();
  }
  session.note_warnings_of_orders();
  if (samples.left_out() > 0) {
    session.progress().note(concat("warning: a mask fits ", samples.steps(), " steps, so ",
                                   samples.left_out(),
                                   " results with another number are left out"));
  }
  const Engine engine = session.load();
  session.progress().expect_many_runs();
  const Report result = confirm(session, engine, samples, search(session, engine, samples));
  session.report().update(result);
  session.finish_report(engine);
  if (session.leads()) {
    session.progress().clear();
    if (options.json) {
      std::cout << report_text(session.report());
    } else {
      print_calibration(result, options.min_ssim);
    }
  }
  return {};
}

}  // namespace weft
