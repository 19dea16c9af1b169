#include "framework/media/backdrop.h"

#include <array>
#include <optional>

namespace weft {

namespace {

using Colour = std::array<int, 3>;

constexpr int kOpaque = UINT8_MAX;

Colour colour_at(const StoredPicture& picture, size_t pixel) {
  return {picture.rgb[3 * pixel], picture.rgb[3 * pixel + 1], picture.rgb[3 * pixel + 2]};
}

bool are_alike(const Colour& one, const Colour& other) {
  constexpr int kLeastContrast = 32;
  return std::ranges::equal(one, other,
                            [](int a, int b) { return std::abs(a - b) < kLeastContrast; });
}

/// The colour of the wholly transparent pixels, if they have just one.
std::optional<Colour> hidden_ground(const StoredPicture& picture) {
  std::optional<Colour> ground;
  for (size_t pixel = 0; pixel < picture.alpha.size(); ++pixel) {
    if (picture.alpha[pixel] == 0) {
      ground = ground.value_or(colour_at(picture, pixel));
      if (!are_alike(*ground, colour_at(picture, pixel))) {
        return std::nullopt;
      }
    }
  }
  return ground;
}

/// Whether more than a twentieth of what shows would vanish in the ground.
bool swallows(const Colour& ground, const StoredPicture& picture) {
  int64_t shown = 0;
  int64_t lost = 0;
  for (size_t pixel = 0; pixel < picture.alpha.size(); ++pixel) {
    shown += picture.alpha[pixel];
    lost += are_alike(ground, colour_at(picture, pixel)) ? picture.alpha[pixel] : 0;
  }
  return 20 * lost > shown;
}

}  // namespace

void add_backdrop_if_needed(StoredPicture& picture) {
  const std::optional<Colour> ground = hidden_ground(picture);
  if (!ground || !swallows(*ground, picture)) {
    return;
  }
  const int backdrop =
      std::ranges::fold_left(*ground, 0, std::plus()) > 3 * kOpaque / 2 ? 0 : kOpaque;
  for (size_t i = 0; i < picture.rgb.size(); ++i) {
    const int alpha = picture.alpha[i / 3];
    picture.rgb[i] =
        (picture.rgb[i] * alpha + backdrop * (kOpaque - alpha) + kOpaque / 2) / kOpaque;
  }
}

}  // namespace weft
