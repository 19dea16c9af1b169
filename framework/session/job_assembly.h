#pragma once

#include "framework/job/job_document.h"
#include "framework/launch/crew.h"
#include "framework/session/options.h"

// From the command line to the one job that all ranks run.
namespace weft {

/// The job as this process was given it. Under an outside launcher, this also meets the other
/// ranks, and checks that theirs is the same.
JobDocument receive_job(const Options& options, Crew& crew);

/// The job with its missing seeds chosen, by one process for all.
JobDocument agree_on_job(const JobDocument& received, const Options& options, Crew& crew);

}  // namespace weft
