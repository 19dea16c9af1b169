#pragma once

#include "framework/engine/blueprint.h"
#include "framework/job/job_document.h"
#include "framework/launch/crew.h"

// What ranks on different machines compare. Of all paths, only those of inputs count.
namespace weft {

Fingerprint job_fingerprint(const JobDocument& document);

/// The program, the SDK and every plugin that was loaded.
Fingerprint build_fingerprint(const Registry& registry);

/// The configs and tokenizers, whole. Of the weights, each tensor's header and a few of its bytes.
Fingerprint model_fingerprint(const Blueprint& blueprint);

/// The same of the adapters that the requests name.
Fingerprint adapters_fingerprint(const Blueprint& blueprint);

/// The first few entries in which a rank differs from rank 0.
std::string describe_differences(const Fingerprint& own, const Fingerprint& leaders);

}  // namespace weft
