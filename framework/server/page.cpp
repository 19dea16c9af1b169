#include "framework/server/page.h"

#include "page_files.h"

namespace weft {

std::optional<Response> page_part(const std::string& path) {
  constexpr const char* kPolicy =
      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
      "img-src blob: data:; media-src blob:; base-uri 'none'; form-action 'none'; "
      "frame-ancestors 'none'";
  for (const auto& [name, type, text] : {std::tuple("/", "text/html", kPageHtml),
                                         {"/page.js", "text/javascript", kPageScript},
                                         {"/page.css", "text/css", kPageStyle}}) {
    if (path == name) {
      return Response{
          .type = std::string(type) + "; charset=utf-8",
          .body = text,
          .headers = {{"Content-Security-Policy", kPolicy}, {"Referrer-Policy", "same-origin"}}};
    }
  }
  return std::nullopt;
}

}  // namespace weft
