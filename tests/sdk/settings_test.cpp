#include "weft/settings.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

namespace weft {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Settings, WholeNumbersAndDecimalsStandForEachOther) {
  const Settings settings({{"scale", 4}, {"steps", 4.0}, {"half", 4.5}}, "");
  EXPECT_EQ(settings.get("scale", 0.0), 4.0);
  EXPECT_EQ(settings.require<int64_t>("steps"), 4);
  EXPECT_THAT([&] { settings.require<int64_t>("half"); },
              ThrowsMessage<InputError>(HasSubstr("half: expected a whole number, found 4.5")));
}

TEST(Settings, ChoicesIgnoreLetterCase) {
  EXPECT_EQ(Settings({{"dtype", "BFloat16"}}, "").choice("dtype", {"auto", "bfloat16"}),
            "bfloat16");
}

TEST(Settings, AnErrorNamesTheTableThatHoldsTheValue) {
  const Settings merged = Settings({{"width", 0}, {"height", 0}}, "defaults.")
                              .overridden_by(Settings({{"height", 9}}, "request."));
  EXPECT_EQ(merged.dimension("height", 1), 9);
  EXPECT_THAT([&] { merged.dimension("width", 1); },
              ThrowsMessage<InputError>(HasSubstr("defaults.width")));
}

TEST(Settings, AnUnknownKeyIsRefusedWithTheNearestOne) {
  for (const char* key : {"num_inferense_steps", "steps"}) {
    const Settings settings({{key, 1}}, "");
    settings.find<int64_t>("seed");
    settings.find<int64_t>("num_inference_steps");
    EXPECT_THAT([&] { settings.refuse_unknown_keys(); },
                ThrowsMessage<InputError>(HasSubstr("did you mean num_inference_steps?")));
  }
}

}  // namespace
}  // namespace weft
