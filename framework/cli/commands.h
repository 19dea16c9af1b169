#pragma once

#include "framework/cli/options.h"
#include "framework/launch/supervisor.h"

namespace weft {

Outcome run_command(const Options& options);
Outcome decode_command(const Options& options);
Outcome bench_command(const Options& options);
Outcome plugins_command(const Options& options);

}  // namespace weft
