#include <nlohmann/json.hpp>

#include "tests/support/workspace.h"

namespace weft::test {
namespace {

class Check : public Workspace {
 protected:
  Check() { write_job(); }

  Finished check(Arguments flags) const {
    flags.insert(flags.begin(), {"check", "job.toml"});
    return weft(flags);
  }
};

TEST_F(Check, AJobOfOneRankIsTriedOnEachMeshOfTwo) {
  const Finished run = check({"--json", "--set=model.dtype=float32"});
  ASSERT_EQ(run.status, 0) << run.err;
  const auto report = nlohmann::json::parse(run.out);
  std::vector<std::string> meshes;
  for (const auto& mesh : report["meshes"]) {
    meshes.push_back(mesh["mesh"]);
    EXPECT_LT(mesh["latents"].get<double>(), 1e-4) << mesh;
  }
  EXPECT_THAT(meshes, testing::UnorderedElementsAre("each rank alone", "cfg = 2", "ulysses = 2",
                                                    "ring = 2", "tensor = 2"));
}

TEST_F(Check, ASumInAnotherOrderShowsAtTheFirstBlockIfNothingIsTolerated) {
  const Finished run = check({"--set=parallel.tensor=2", "--meshes=1", "--tolerance=0"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, testing::HasSubstr("PARTS at block 0 of transformer"));
  EXPECT_THAT(run.err, testing::HasSubstr("the results differ on"));
}

TEST_F(Check, AMeshThatThePlannerRefusesIsListedWithTheReason) {
  const Finished run =
      check({"--set=parallel.ulysses=5", "--set=model.dtype=float32", "--meshes=3"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("tensor = 5 +cannot run: .*heads"));
}

TEST_F(Check, BadFlagsAreNamed) {
  expect_failure(check({"--tolerance=-1"}), 2, {"--tolerance"});
  expect_failure(check({"--meshes=0"}), 2, {"--meshes"});
}

using NewPlugin = Workspace;

TEST_F(NewPlugin, RefusesBadNamesAndKeepsWhatIsThere) {
  for (const char* name : {"../up", "My Model", "9lives", "flux", "test", ""}) {
    expect_failure(weft({"new-plugin", name}), 2, {"name"});
  }
  write("mine/notes.txt", "keep");
  expect_failure(weft({"new-plugin", "mine"}), 2, {"already exists"});
  EXPECT_THAT(names_in("mine"), testing::ElementsAre("notes.txt"));
}

}  // namespace
}  // namespace weft::test
