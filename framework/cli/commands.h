#pragma once

#include "framework/cli/options.h"
#include "framework/launch/crew.h"

namespace weft {

Outcome run_command(const Options& options, Crew& crew);
Outcome decode_command(const Options& options, Crew& crew);
Outcome plan_command(const Options& options, Crew& crew);
Outcome bench_command(const Options& options, Crew& crew);
Outcome calibrate_command(const Options& options, Crew& crew);
Outcome plugins_command(const Options& options);

}  // namespace weft
