// OpenMP's threads spin while they wait. If anything else wants a core, such as ffmpeg or another
// job, each parallel loop then waits out a time slice, and a run takes several times as long.
#include <sys/auxv.h>
#include <unistd.h>

#include <string_view>
#include <vector>

namespace weft {
namespace {

/// OpenMP reads its variables as it loads, so the program starts again, before any library has
/// done its slow set-up. `environ` is not set yet.
void restart_with_passive_threads(int /*count*/, char** arguments, char** variables) {
  std::vector<const char*> amended = {"OMP_WAIT_POLICY=passive"};
  for (; *variables != nullptr; ++variables) {
    const std::string_view variable = *variables;
    if (variable.starts_with("OMP_WAIT_POLICY=") || variable.starts_with("GOMP_SPINCOUNT=")) {
      return;
    }
    amended.push_back(*variables);
  }
  amended.push_back(nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  execve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), arguments,
         const_cast<char**>(amended.data()));
}

[[gnu::used, gnu::section(".preinit_array")]] const auto kFirstOfAll = restart_with_passive_threads;

}  // namespace
}  // namespace weft
