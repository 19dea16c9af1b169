#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using JobFiles = Workspace;

/// The twin that stands in for the model of each file in configs/.
const std::map<std::string, std::string>& twins_by_job() {
  static const std::map<std::string, std::string> twins = {
      {"bench-flux", "dev"},    {"bench-ltx", "ltx095"},   {"bench-qwen-image", "qwen"},
      {"bench-wan", "wan21"},   {"flux-dev", "dev"},       {"flux-schnell", "schnell"},
      {"ltx-0.9.0", "ltx090"},  {"ltx-0.9.5", "ltx095"},   {"ltx-0.9.7-distilled", "ltx097"},
      {"qwen-image", "qwen"},   {"wan2.1-1.3b", "wan21"},  {"wan2.1-14b", "wan14b"},
      {"wan2.2-a14b", "wan22"}, {"wan2.2-ti2v-5b", "ti2v"}};
  return twins;
}

TEST_F(JobFiles, EachRunsOnItsTwinWithoutAWarning) {
  for (const fs::path& job : fs::directory_iterator(fs::path(WEFT_DEMO_JOB).parent_path())) {
    if (job.extension() != ".toml" || job == WEFT_DEMO_JOB) {
      continue;
    }
    SCOPED_TRACE(job);
    const std::string name = job.stem();
    ASSERT_TRUE(twins_by_job().contains(name));
    const bool is_video = read_file(job).find("num_frames") != std::string::npos;
    Arguments arguments = name.starts_with("bench")
                              ? Arguments{"bench", "--repeat=1"}
                              : Arguments{"run", "-o", name + (is_video ? ".mp4" : ".png")};
    arguments.insert(arguments.end(), {job, "--model", references() / twins_by_job().at(name),
                                       "--prompt=a red circle", "--set=request.width=32",
                                       "--set=request.height=32"});
    if (is_video) {
      arguments.emplace_back("--set=request.num_frames=9");
    }
    const Finished run = weft(arguments);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("warning")));
  }
}

}  // namespace
}  // namespace weft::test
