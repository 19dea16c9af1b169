#include "framework/launch/machine.h"

#include <sched.h>
#include <sys/utsname.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "framework/launch/launcher.h"
#include "framework/system/environment.h"
#include "weft/error.h"

namespace weft {
namespace {

std::string first_line(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

std::vector<int> allowed_processors() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> processors;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &allowed)) {
      processors.push_back(processor);
    }
  }
  return processors;
}

}  // namespace

std::string boot_id() { return first_line("/proc/sys/kernel/random/boot_id"); }

int usable_cores() {
  std::set<std::string> cores;
  for (const int processor : allowed_processors()) {
    const std::string siblings = first_line(
        concat("/sys/devices/system/cpu/cpu", processor, "/topology/thread_siblings_list"));
    cores.insert(siblings.empty() ? concat(processor) : siblings);
  }
  return std::max(1, static_cast<int>(cores.size()));
}

std::string usable_cores_name() { return concat(boot_id(), " ", comma_list(allowed_processors())); }

std::string visible_gpus_name() {
  utsname system{};
  uname(&system);
  return concat(boot_id(), " ", system.nodename, " ",
                process_variable("CUDA_VISIBLE_DEVICES").value_or(""));
}

}  // namespace weft
