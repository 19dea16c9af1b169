#pragma once

#include "framework/launch/crew.h"
#include "framework/session/options.h"

namespace weft {

Outcome run_command(const Options& options, Crew& crew);
Outcome decode_command(const Options& options, Crew& crew);
Outcome plan_command(const Options& options, Crew& crew);
Outcome bench_command(const Options& options, Crew& crew);
Outcome calibrate_command(const Options& options, Crew& crew);
Outcome check_command(const Options& options, Crew& crew);
Outcome serve_command(const Options& options);
Outcome plugins_command(const Options& options);
Outcome new_plugin_command(const Options& options);

}  // namespace weft
