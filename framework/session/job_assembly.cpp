#include "framework/session/job_assembly.h"

#include "framework/job/job.h"
#include "framework/launch/fingerprint.h"

namespace weft {
namespace {

constexpr const char* kSettledJob = "job";

/// A job's only request lends its settings to those that come later, so that a job file for
/// `weft run` serves as it is.
JobDocument with_defaults_alone(const JobDocument& document) {
  nlohmann::json saved = document.save();
  nlohmann::json& tables = saved["tables"];
  nlohmann::json lent =
      tables["request"].size() == 1 ? tables["request"][0] : nlohmann::json::object();
  for (const char* key : {"prompt", "seed", "output"}) {
    lent.erase(key);
  }
  tables["request"] = nlohmann::json::array({lent});
  return JobDocument::restore(saved);
}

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
  return options.is_served() ? with_defaults_alone(document) : document;
}

void join_launch(JobDocument& document, const Options& options, Crew& crew) {
  const Launch& launch = *crew.launch();
  const Job job(document);
  const nlohmann::json parallel = document.tables().value("parallel", nlohmann::json::object());
  const int64_t asked = job.parallel.ranks;
  const int64_t replicas = options.command == Command::run ? job.parallel.replicas : 1;
  if (launch.size % replicas != 0) {
    throw InputError("parallel.replicas is ", replicas, ", which cannot share the ", launch.size,
                     " ranks that ", launch.launcher, " started");
  }
  if (asked * replicas != launch.size && (asked > 1 || parallel.contains("ranks"))) {
    throw InputError(parallel.contains("ranks") ? "parallel.ranks is "
                                                : "the degrees in [parallel] multiply to ",
                     asked, replicas > 1 ? concat(" for each of ", replicas, " replicas") : "",
                     ", but ", launch.launcher, " started ", launch.size, " ranks");
  }
  document.set("parallel.ranks", launch.size / replicas);

  const std::chrono::seconds timeout(job.parallel.timeout);
  crew.meet({parallel.contains("timeout") ? timeout : Patience::kUsualArrival, timeout});
  crew.require_same("job", [&] {
    Fingerprint print = job_fingerprint(document);
    print["the command"] = options.arguments[1];
    print["--repeat"] = concat(options.repeat);
    print["--min-ssim"] = concat(options.min_ssim);
    print["--samples"] = concat(options.samples);
    print["--trials"] = concat(options.trials);
    print["--meshes"] = concat(options.meshes);
    print["--tolerance"] = concat(options.tolerance.value_or(0));
    return print;
  });
}

}  // namespace

JobDocument receive_job(const Options& options, Crew& crew) {
  if (!crew.decides() && crew.launch() == nullptr) {
    return JobDocument::restore(crew.follow(kSettledJob, {}));  // its file may have been a pipe
  }
  JobDocument document = assemble(options);
  if (crew.launch() != nullptr) {
    join_launch(document, options, crew);
  } else if (options.command == Command::check && !options.ranks) {
    // One rank would be compared with itself.
    if (const ParallelOptions parallel = Job(document).parallel;
        parallel.ranks == 1 && !parallel.degrees) {
      document.set("parallel.ranks", 2);
    }
  }
  return document;
}

JobDocument agree_on_job(const JobDocument& received, const Options& options, Crew& crew) {
  JobDocument settled = JobDocument::restore(crew.follow(kSettledJob, [&] {
    JobDocument seeded = received;
    if (options.command != Command::decode && !options.is_served()) {
      seeded.choose_seeds();
    }
    return seeded.save();
  }));
  settled.keep_local_keys_of(received);
  return settled;
}

}  // namespace weft
