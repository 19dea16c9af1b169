#include <nlohmann/json.hpp>

#include "framework/server/http.h"
#include "framework/system/text.h"

namespace weft {

Response error_response(const HttpError& error) {
  const nlohmann::json object = {
      {"message", error.what()},
      {"type", error.status < 500 ? "invalid_request_error" : "server_error"},
      {"param", nullptr},
      {"code", error.code}};
  Response response{.status = error.status, .body = json_text({{"error", object}})};
  if (error.status == 429 || error.status == 503) {
    response.headers["Retry-After"] = "1";
  } else {  // OpenAI's clients would send a failed or cancelled request twice more
    response.headers["X-Should-Retry"] = "false";
  }
  if (error.status == 401) {
    response.headers["WWW-Authenticate"] = "Bearer";
  }
  return response;
}

}  // namespace weft
