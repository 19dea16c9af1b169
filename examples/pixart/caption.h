#pragma once

#include <string>
#include <string_view>

namespace pixart {

/// What training did to captions from the web: it drops links, markup, codes and shop talk.
std::string clean_caption(std::string_view text);

}  // namespace pixart
