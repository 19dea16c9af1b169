#pragma once

#include "tests/support/workspace.h"

namespace weft::test {

/// A test that starts ranks as an outside launcher would.
class LaunchWorkspace : public Workspace {
 protected:
  /// A port of the loopback interface on which nothing listens.
  static std::string free_port();

  /// torchrun's variables for one of two ranks on this machine.
  Arguments variables_of(int rank) const;
  /// Starts `weft ARGUMENTS` with these variables. Its log is named after the rank.
  pid_t start_rank(int rank, const Arguments& variables, const Arguments& arguments) const;
  pid_t start_rank(int rank, const Arguments& arguments) const {
    return start_rank(rank, variables_of(rank), arguments);
  }
  Finished wait_for_rank(int rank, pid_t process) const;
  /// Runs two ranks to their end, each with its own arguments.
  std::vector<Finished> run_ranks(const Arguments& first, const Arguments& second) const;

  /// Writes a job whose result is pixels in float32.
  void write_exact_job(const std::string& extra = "") const;
  /// Expects the pixels that one rank makes of that job.
  void expect_one_ranks_picture(const std::string& file = "out/picture.safetensors") const;
  /// Puts the job on a device that goes wrong, as the plugin faulty_device describes.
  void arrange_faults(const std::string& faults);

  std::string port = free_port();
};

}  // namespace weft::test
