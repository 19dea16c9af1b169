#include "framework/decoding/tile_grid.h"

#include <algorithm>

namespace weft {
namespace {

std::string text_of(Sides sides) { return concat("[", comma_list(sides), "]"); }

/// The multiple of `unit` at or below `length`, but at least one.
int64_t round_down(int64_t length, int64_t unit) { return std::max(unit, length / unit * unit); }

}  // namespace

TileGrid choose_tiles(const VaeOptions& options, const Decoder& decoder,
                      const std::string& class_name) {
  const std::optional<Tiling> own = decoder.tiling();
  if (!own) {
    throw options.table.error("tiled", concat(class_name, " cannot decode in tiles"));
  }
  const int64_t latent = own->latent;
  const auto require_whole_latents = [&](const char* key, Sides sides) {
    const Sides below = {round_down(sides[0], latent), round_down(sides[1], latent)};
    const Sides above = {round_up(sides[0], latent), round_up(sides[1], latent)};
    if (sides != below) {
      throw options.table.error(
          key, concat("expected multiples of ", latent, ", such as ", text_of(below),
                      above != below ? " or " + text_of(above) : "", ", found ", text_of(sides)));
    }
  };

  const Sides size = options.tile_size.value_or(Sides{own->size, own->size});
  require_whole_latents("tile_size", size);
  const Sides stride =
      options.tile_stride.value_or(Sides{round_down(size[0] * own->stride / own->size, latent),
                                         round_down(size[1] * own->stride / own->size, latent)});
  if (stride[0] > size[0] || stride[1] > size[1]) {
    throw options.table.error("tile_stride", concat("expected at most the tile's size, ",
                                                    text_of(size), ", found ", text_of(stride)));
  }
  require_whole_latents("tile_stride", stride);
  return {size, stride, latent, own->blend_step, own->noisy, own->encoding_scale};
}

}  // namespace weft
