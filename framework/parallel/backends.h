#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

namespace weft {

/// A rank may wait this long while another loads or decodes. Deaths are the supervisor's to notice.
constexpr std::chrono::hours kCollectiveTimeout{24};

using BackendMaker = std::shared_ptr<c10d::Backend>(const c10::intrusive_ptr<c10d::Store>& store,
                                                    int rank, int size);

/// Gloo on the loopback interface.
BackendMaker make_gloo_backend;
/// Loads the module that holds NCCL's backend.
BackendMaker* load_nccl_backend(const std::filesystem::path& module);

}  // namespace weft
