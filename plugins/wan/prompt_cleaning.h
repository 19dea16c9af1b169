#pragma once

#include <string>
#include <string_view>

namespace weft::wan {

/// diffusers' `prompt_clean`, with ftfy installed: Wan's encoder knows only text in this form.
/// The time is linear in the length. Bytes that are not UTF-8 become U+FFFD.
std::string clean_prompt(std::string_view utf8);

}  // namespace weft::wan
