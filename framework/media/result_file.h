#pragma once

#include <memory>

#include "framework/media/file_format.h"
#include "framework/system/descriptor.h"
#include "weft/pipeline.h"

namespace weft {

/// Pixels in 0..1, as an 8-bit file holds them.
Tensor to_bytes(const Tensor& pixels);

/// All that a file holds besides its pixels.
struct ResultHeader {
  Extent extent;
  Tensor latents;        // with no batch axis
  std::string settings;  // JSON that says how the result was made
  std::string noise_state = {};
};

/// Writes a result frame by frame, and keeps none of them.
class ResultWriter {
 public:
  virtual ~ResultWriter() = default;
  /// [height, width, 3] in 0..1, in float32 on the host.
  virtual void add(const Tensor& pixels) = 0;
  /// After the last frame.
  virtual void finish() {}
};

/// `file` outlives the writer.
std::unique_ptr<ResultWriter> start_result(const Descriptor& file, FileFormat format,
                                           const ResultHeader& header);

}  // namespace weft
