#include <curl/curl.h>
#include <openssl/evp.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fstream>
#include <memory>

#include "framework/hub/transport.h"

namespace weft {
namespace {

template <class Object, auto release>
using Owned = std::unique_ptr<Object, decltype([](Object* object) { release(object); })>;

/// This thread's handle, whose connections stay open from one request to the next.
CURL* fresh_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  thread_local const Owned<CURL, curl_easy_cleanup> handle(curl_easy_init());
  if (started != CURLE_OK || !handle) {
    throw std::runtime_error("libcurl could not be started");
  }
  curl_easy_reset(handle.get());
  return handle.get();
}

/// One request and its reply.
class Exchange {
 public:
  explicit Exchange(const HttpRequest& request) : request_(&request) {
    for (const std::string& line : request.headers) {
      headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    }
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_NOBODY, request.receive ? 0L : 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.patience.count());
    set(CURLOPT_LOW_SPEED_TIME, request.patience.count());
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    if (!request.certificate_file.empty()) {
      set(CURLOPT_CAINFO, request.certificate_file.c_str());
    }
    if (!request.certificate_folder.empty()) {
      set(CURLOPT_CAPATH, request.certificate_folder.c_str());
    }
    set(CURLOPT_BUFFERSIZE, 1L << 19);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_ERRORBUFFER, failure_.data());
    set(CURLOPT_HEADERFUNCTION, &pass_on<&Exchange::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &pass_on<&Exchange::take_body>);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &poll);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
  }
  ~Exchange() { curl_easy_reset(handle_); }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  HttpReply perform() {
    const CURLcode result = curl_easy_perform(handle_);
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    if (result != CURLE_OK) {
      reply_.failure = failure_.front() != '\0' ? failure_.data() : curl_easy_strerror(result);
    }
    const char* redirect = nullptr;
    curl_easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
    reply_.redirect = redirect != nullptr ? redirect : "";
    reply_.status = status();
    return reply_;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  int status() const {
    long code = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  void take_header(std::string_view line) {
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      reply_.headers[boost::to_lower_copy(std::string(line.substr(0, colon)))] =
          boost::trim_copy(std::string(line.substr(colon + 1)));
    }
  }

  void take_body(std::string_view bytes) {
    if (status() / 100 == 2) {
      request_->receive(status(), bytes);
    }
  }

  /// An exception must not pass through libcurl, so it waits until that has returned.
  bool succeeds(const std::function<void()>& call) {
    try {
      call();
    } catch (...) {
      thrown_ = std::current_exception();
    }
    return !thrown_;
  }

  template <void (Exchange::*take)(std::string_view)>
  static size_t pass_on(char* bytes, size_t /*one*/, size_t count, void* data) {
    auto* self = static_cast<Exchange*>(data);
    return self->succeeds([&] { (self->*take)({bytes, count}); }) ? count : 0;
  }

  static int poll(void* data, curl_off_t /*expected*/, curl_off_t /*received*/,
                  curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    auto* self = static_cast<Exchange*>(data);
    return self->succeeds(self->request_->poll) ? 0 : 1;
  }

  const HttpRequest* request_;
  CURL* handle_ = fresh_handle();
  Owned<curl_slist, curl_slist_free_all> headers_;
  std::array<char, CURL_ERROR_SIZE> failure_{};
  std::exception_ptr thrown_;
  HttpReply reply_;
};

HttpReply send(const HttpRequest& request) { return Exchange(request).perform(); }

std::string digest(const char* algorithm, std::string_view prefix,
                   const std::filesystem::path& file, const Poll& poll) {
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> state(EVP_MD_CTX_new());
  if (EVP_DigestInit_ex(state.get(), EVP_get_digestbyname(algorithm), nullptr) != 1) {
    throw std::runtime_error(std::string("OpenSSL has no ") + algorithm);
  }
  EVP_DigestUpdate(state.get(), prefix.data(), prefix.size());
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> chunk(1 << 20);
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    EVP_DigestUpdate(state.get(), chunk.data(), stream.gcount());
    poll();
  }
  std::vector<unsigned char> sum(EVP_MD_CTX_size(state.get()));
  EVP_DigestFinal_ex(state.get(), sum.data(), nullptr);
  std::string text;
  boost::algorithm::hex_lower(sum, std::back_inserter(text));
  return text;
}

}  // namespace
}  // namespace weft

extern "C" [[gnu::visibility("default")]] const weft::HubTransport weft_hub_transport = {
    weft::send, weft::digest};
