#include "tests/support/launch.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <boost/algorithm/string/replace.hpp>

#include "framework/system/descriptor.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {

std::string LaunchWorkspace::free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  check_call(bind(probe.number(), generic, size) == 0 &&
             getsockname(probe.number(), generic, &size) == 0);
  return std::to_string(ntohs(address.sin_port));
}

Arguments LaunchWorkspace::variables_of(int rank) const {
  return {concat("RANK=", rank), concat("LOCAL_RANK=", rank), "WORLD_SIZE=2",
          "LOCAL_WORLD_SIZE=2",  "MASTER_ADDR=127.0.0.1",     "MASTER_PORT=" + port};
}

pid_t LaunchWorkspace::start_rank(int rank, const Arguments& variables,
                                  const Arguments& arguments) const {
  Arguments command = variables;
  command.push_back(program());
  command.insert(command.end(), arguments.begin(), arguments.end());
  return spawn(command, std::to_string(rank));
}

Finished LaunchWorkspace::wait_for_rank(int rank, pid_t process) const {
  return wait_for(process, std::to_string(rank));
}

std::vector<Finished> LaunchWorkspace::run_ranks(const Arguments& first,
                                                 const Arguments& second) const {
  const pid_t leader = start_rank(0, first);
  const pid_t follower = start_rank(1, second);
  return {wait_for_rank(0, leader), wait_for_rank(1, follower)};
}

void LaunchWorkspace::write_exact_job(const std::string& extra) const {
  write_job(extra);
  write("job.toml", "model.dtype = 'float32'\n" +
                        boost::replace_first_copy(read_file(path("job.toml")), "picture.png",
                                                  "picture.safetensors"));
}

void LaunchWorkspace::expect_one_ranks_picture(const std::string& file) const {
  write_exact_job();
  ASSERT_EQ(run_job({"-o", "alone.safetensors", "--overwrite"}).status, 0);
  EXPECT_LT(max_difference(read_tensor(path(file), "pixels"),
                           read_tensor(path("alone.safetensors"), "pixels")),
            1e-4);
}

void LaunchWorkspace::arrange_faults(const std::string& faults) {
  write("job.toml",
        boost::replace_first_copy(read_file(path("job.toml")), R"("cpu")", R"("faulty")"));
  set_variable("WEFT_PLUGIN_PATH", test_plugin_folder("faulty_device"));
  set_variable("WEFT_TEST_FAULTS", faults);
}

}  // namespace weft::test
