#pragma once

#include "weft/text_cleaning.h"

namespace weft::wan {

/// diffusers' `prompt_clean`, with ftfy installed: Wan's encoder knows only text in this form.
/// The time is linear in the length.
inline std::string clean_prompt(std::string_view prompt) {
  static const TextPattern spaces(R"(\p{White_Space}+)");
  return stripped(spaces.replace(unescape_html(unescape_html(repair_text(prompt))), " "));
}

}  // namespace weft::wan
