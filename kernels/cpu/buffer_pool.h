#pragma once

namespace weft::cpu {

/// Makes LibTorch keep large CPU buffers for reuse, on huge pages. A fresh buffer costs a page
/// fault and a zero fill for every page, and a step would pay that for every intermediate.
void pool_buffers();

/// Returns the idle buffers to the system.
void release_idle_buffers();

}  // namespace weft::cpu
