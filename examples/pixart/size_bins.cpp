#include "size_bins.h"

#include <ATen/ops/upsample_bilinear2d.h>
#include <weft/error.h>

#include <algorithm>
#include <cmath>

namespace pixart {

weft::Extent nearest_bin(const weft::Extent& asked, int64_t side) {
  if (!std::ranges::contains(std::array{256, 512, 1024, 2048}, side)) {
    throw weft::InputError("use_resolution_binning: there are no bins for a model of ", side,
                           " pixels");
  }
  // Heights and widths, in sixteenths of the side.
  using Bin = std::pair<int, int>;
  std::vector<Bin> bins = {{8, 32},  {8, 29},  {9, 28},  {9, 27},  {9, 26},  {10, 25}, {10, 24},
                           {11, 23}, {11, 22}, {11, 21}, {12, 21}, {12, 20}, {13, 19}, {13, 18},
                           {14, 18}, {14, 17}, {15, 17}, {15, 16}, {16, 16}, {16, 15}, {17, 15},
                           {17, 14}, {18, 14}, {18, 13}, {19, 13}, {20, 12}, {21, 12}, {22, 11},
                           {23, 11}, {24, 10}, {25, 10}, {27, 9},  {32, 8}};
  if (side == 2048) {
    bins.insert(bins.end(), {{8, 31}, {8, 30}, {26, 9}, {28, 9}, {29, 8}, {30, 8}, {31, 8}});
  }
  const double wanted = static_cast<double>(asked.height) / static_cast<double>(asked.width);
  const auto [height, width] = std::ranges::min(bins, {}, [&](const Bin& bin) {
    const double ratio =
        std::nearbyint(100.0 * bin.first / bin.second) / 100;  // as they are listed
    return std::pair(std::abs(ratio - wanted), ratio);
  });
  return {.width = width * side / 16, .height = height * side / 16};
}

weft::Tensor cover(const weft::Tensor& picture, const weft::Extent& size) {
  const auto height = static_cast<double>(picture.size(2));
  const auto width = static_cast<double>(picture.size(3));
  const double scale =
      std::max(static_cast<double>(size.height) / height, static_cast<double>(size.width) / width);
  const weft::Tensor scaled =
      at::upsample_bilinear2d(picture,
                              {std::max(static_cast<int64_t>(height * scale), size.height),
                               std::max(static_cast<int64_t>(width * scale), size.width)},
                              /*align_corners=*/false);
  return scaled.narrow(2, (scaled.size(2) - size.height) / 2, size.height)
      .narrow(3, (scaled.size(3) - size.width) / 2, size.width);
}

}  // namespace pixart
