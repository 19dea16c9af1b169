#include "framework/cli/job_assembly.h"

#include "framework/job/job.h"
#include "framework/launch/fingerprint.h"

namespace weft {
namespace {

constexpr const char* kSettledJob = "job";

JobDocument assemble(const Options& options) {
  JobDocument document =
      options.job_file.empty() ? JobDocument() : JobDocument::from_toml(options.job_file);
  if (options.command == Command::decode) {
    document.drop_requests();  // the latents bring their own
  }
  // A whole table goes first, so that it cannot take the place of a flag.
  std::vector<std::string> assignments = options.assignments;
  const auto keys = std::stable_partition(
      assignments.begin(), assignments.end(),
      [](const std::string& each) { return each.find('.') > each.find('='); });
  const auto assign = [&](const std::string& assignment) { document.set(assignment); };
  const auto set_if_given = [&](const std::string& key, const auto& value) {
    if (value) {
      document.set(key, *value);
    }
  };
  std::for_each(assignments.begin(), keys, assign);
  set_if_given("model.path", options.model);
  set_if_given("request.prompt", options.prompt);
  set_if_given("request.output", options.output);
  set_if_given("parallel.ranks", options.ranks);
  std::for_each(keys, assignments.end(), assign);
  if (options.command == Command::calibrate) {
    document.drop_caches();  // what it prints takes their place
  }
  return document;
}

void join_launch(JobDocument& document, const Options& options, Crew& crew) {
  const Launch& launch = *crew.launch();
  const Job job(document);
  const nlohmann::json parallel = document.tables().value("parallel", nlohmann::json::object());
  const int64_t asked = job.parallel.ranks;
  if (asked != launch.size && (asked > 1 || parallel.contains("ranks"))) {
    throw InputError(parallel.contains("ranks") ? "parallel.ranks is "
                                                : "the degrees in [parallel] multiply to ",
                     asked, ", but ", launch.launcher, " started ", launch.size, " ranks");
  }
  document.set("parallel.ranks", launch.size);

  const std::chrono::seconds timeout(job.parallel.timeout);
  crew.meet({parallel.contains("timeout") ? timeout : Patience::kUsualArrival, timeout});
  crew.require_same("job", [&] {
    Fingerprint print = job_fingerprint(document);
    print["the command"] = options.arguments[1];
    print["--repeat"] = concat(options.repeat);
    print["--min-ssim"] = concat(options.min_ssim);
    print["--samples"] = concat(options.samples);
    print["--trials"] = concat(options.trials);
    return print;
  });
}

}  // namespace

JobDocument receive_job(const Options& options, Crew& crew) {
  if (!crew.is_alone() && crew.launch() == nullptr) {
    return JobDocument::restore(crew.follow(kSettledJob, {}));  // its file may have been a pipe
  }
  JobDocument document = assemble(options);
  if (crew.launch() != nullptr) {
    join_launch(document, options, crew);
  }
  return document;
}

JobDocument agree_on_job(const JobDocument& received, const Options& options, Crew& crew) {
  JobDocument settled = JobDocument::restore(crew.follow(kSettledJob, [&] {
    JobDocument seeded = received;
    if (options.command != Command::decode) {
      seeded.choose_seeds();
    }
    return seeded.save();
  }));
  settled.keep_local_keys_of(received);
  return settled;
}

}  // namespace weft
