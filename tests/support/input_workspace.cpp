#include "tests/support/input_workspace.h"

#include <gmock/gmock.h>

#include "weft/error.h"

namespace weft::test {

InputWorkspace::InputWorkspace() {
  fs::create_directory_symlink(references() / "inputs", path("inputs"));
}

void InputWorkspace::expect_refusal(const Arguments& more,
                                    const std::vector<std::string>& words) const {
  SCOPED_TRACE(comma_list(more));
  const Finished run = run_job(more);
  expect_failure(run, 2, words);
  EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("loaded")));
}

std::string InputWorkspace::controlnet_of(const std::string& twin) {
  return concat("--set=model.controlnet=", references() / twin / "controlnet");
}

}  // namespace weft::test
