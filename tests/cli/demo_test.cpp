#include <ATen/ops/tensor.h>

#include "framework/calibration/similarity.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"

namespace weft::test {
namespace {

using Demo = Workspace;

struct Patch {
  double row;       // of its centre
  double coverage;  // of its bounding box: 1 for a square, 0.79 for a circle
};

Patch patch_of(const Tensor& picture, at::ArrayRef<float> colour) {
  const Tensor mask = picture.mul(255).sub(at::tensor(colour)).abs().amax(-1).lt(60);
  const auto extent = [&](int64_t axis) { return mask.sum(axis).gt(3).sum().item<double>(); };
  return {mask.nonzero().select(1, 0).to(at::kDouble).mean().item<double>(),
          mask.sum().item<double>() / (extent(0) * extent(1))};
}

TEST_F(Demo, DrawsARedCircleAboveABlueSquare) {
  const Finished run = weft({"run", WEFT_DEMO_JOB, "-o", "demo.safetensors"});
  ASSERT_EQ(run.status, 0) << run.err;
  const Tensor picture = read_tensor(path("demo.safetensors"), "pixels")[0];
  const Patch red = patch_of(picture, {220, 40, 40});
  const Patch blue = patch_of(picture, {40, 80, 220});
  EXPECT_LT(red.row, 48);
  EXPECT_GT(blue.row, 80);
  EXPECT_NEAR(red.coverage, 0.79, 0.08);
  EXPECT_GT(blue.coverage, 0.9);
}

TEST_F(Demo, LooksTheSameInInt8) {
  const auto picture = [&](const std::string& format) {
    const Finished run = weft(
        {"run", WEFT_DEMO_JOB, "-o", format + ".safetensors", "--set=model.quantize=" + format});
    EXPECT_EQ(run.status, 0) << run.err;
    return read_tensor(path(format + ".safetensors"), "pixels").mul(255).round().unbind();
  };
  EXPECT_GT(similarity_of(picture("int8"), picture("none")).ssim, 0.95);
}

}  // namespace
}  // namespace weft::test
