#include "framework/hub/downloads.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "framework/hub/hub_cache.h"
#include "framework/hub/hub_client.h"
#include "framework/launch/interrupt.h"
#include "framework/system/text.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr size_t kConnections = 4;

/// One file on its way into the cache.
class Download {
 public:
  Download(HubFile file, const fs::path& root)
      : file_(std::move(file)), cache_(root, file_.snapshot->repository) {}

  const HubFile& file() const { return file_; }
  uint64_t size() const { return blob_.size; }
  uint64_t bytes_held() const { return cache_.bytes_held(blob_); }

  void describe(const HubClient& client) {
    client.persist([&] { blob_ = client.describe(file_); });
  }

  void fetch(const HubClient& client) {
    const auto lock = cache_.lock(blob_, client.poll());
    if (!cache_.has(blob_)) {
      client.persist([&] { complete_draft(client); }, [&] { return bytes_held(); });
      fs::rename(cache_.draft_of(blob_), cache_.path_of(blob_));
    }
  }

  void link() const { cache_.link(file_, blob_); }

 private:
  void complete_draft(const HubClient& client) {
    const fs::path path = cache_.draft_of(blob_);
    const Descriptor draft(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    const auto discard = [&](const std::string& reason) {
      fs::remove(path);
      return HubUnavailable(reason);
    };
    uint64_t held = fs::file_size(path);
    bool has_begun = false;
    const auto append = [&](int status, std::string_view bytes) {
      if (!std::exchange(has_begun, true) && status == 200) {  // the range was ignored
        fs::resize_file(path, held = 0);
      }
      held += bytes.size();
      if (held > blob_.size) {
        throw discard(concat("more arrived than its ", blob_.size, " bytes"));
      }
      draft.write(bytes);
    };
    if (held < blob_.size) {
      client.read(file_, held, append);
    }
    if (held < blob_.size) {
      throw HubUnavailable(concat("only ", held, " of its ", blob_.size, " bytes arrived"));
    }
    if (const std::string found = hash_of(path, client.poll()); found != blob_.hash) {
      if (std::exchange(was_corrupt_, true)) {
        fs::remove(path);
        throw std::runtime_error(
            concat("it arrived corrupt twice: expected hash ", blob_.hash, ", found ", found));
      }
      throw discard("it arrived corrupt");
    }
    check_call(fsync(draft.number()) == 0);
  }

  std::string hash_of(const fs::path& path, const Poll& poll) const {
    return blob_.hash.size() == kSha256Digits
               ? hub_transport().digest("SHA256", "", path, poll)
               : hub_transport().digest("SHA1", concat("blob ", blob_.size, '\0'), path, poll);
  }

  HubFile file_;
  HubCache cache_;
  Blob blob_;
  bool was_corrupt_ = false;
};

using Step = std::function<void(Download&, const HubClient&)>;

/// Puts the file's name before what goes wrong.
void take_step(const Step& step, Download& download, const HubClient& client) {
  try {
    step(download, client);
  } catch (const Interrupted&) {
    throw;
  } catch (const InputError& refusal) {
    throw InputError(download.file().id(), ": ", refusal.what());
  } catch (const std::exception& failure) {
    throw std::runtime_error(concat(download.file().id(), " could not be downloaded: ",
                                    failure.what(), "; run again to resume"));
  }
}

/// Takes the step for each download, on a few threads, while this one ticks. The first failure
/// stops the rest.
void in_parallel(std::vector<Download>& downloads, const HubOptions& options, const Step& step,
                 const std::function<void()>& tick) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr first_failure;
  const HubClient client(options, [&] {
    if (has_failed || interrupt_requested()) {
      throw Interrupted();
    }
  });
  const auto work = [&] {
    try {
      for (size_t index = next++; index < downloads.size(); index = next++) {
        client.poll()();
        take_step(step, downloads[index], client);
      }
    } catch (const std::exception&) {
      if (!has_failed.exchange(true)) {
        first_failure = std::current_exception();
      }
    }
  };
  std::vector<std::future<void>> workers(std::min(kConnections, downloads.size()));
  std::ranges::generate(workers, [&] { return std::async(std::launch::async, work); });
  for (const std::future<void>& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
      tick();
    }
  }
  if (first_failure) {
    std::rethrow_exception(first_failure);
  }
}

double sum_of(const std::vector<Download>& downloads, uint64_t (Download::*bytes)() const) {
  double sum = 0;
  for (const Download& each : downloads) {
    sum += static_cast<double>((each.*bytes)());
  }
  return sum;
}

std::string summary_of(const std::set<HubFile>& files) {
  std::set<std::string> repositories;
  for (const HubFile& file : files) {
    repositories.insert(file.snapshot->repository);
  }
  return files.size() == 1 ? files.begin()->id()
                           : concat(files.size(), " files of ", comma_list(repositories));
}

void require_room(double bytes, const std::string& summary, const fs::path& cache) {
  constexpr const char* kAdvice = "set HF_HOME or HF_HUB_CACHE to another place";
  std::error_code failure;
  fs::create_directories(cache, failure);
  if (failure || access(cache.c_str(), W_OK) != 0) {
    throw InputError(cache.string(), ": the cache cannot be written; ", kAdvice);
  }
  if (const auto room = static_cast<double>(fs::space(cache).available); bytes > room) {
    throw InputError(summary, ": ", size_text(bytes), " to download, but ", cache.string(),
                     " has room for ", size_text(room), "; make room, or ", kAdvice);
  }
}

}  // namespace

void stop_if_interrupted() {
  if (interrupt_requested()) {
    throw Interrupted();
  }
}

void download(const std::set<HubFile>& files, const HubOptions& options,
              DownloadObserver& observer) {
  std::vector<Download> downloads;
  downloads.reserve(files.size());
  for (const HubFile& file : files) {
    downloads.emplace_back(file, options.cache);
  }
  in_parallel(downloads, options, &Download::describe, [] {});

  const double total = sum_of(downloads, &Download::size);
  const double held = sum_of(downloads, &Download::bytes_held);
  if (held < total) {
    require_room(total - held, summary_of(files), options.cache);
    observer.note(concat("downloading ", summary_of(files), ", ", size_text(total),
                         held > 0 ? concat(", of which ", size_text(held), " are here") : ""));
  }
  // The largest first, so that none of them is left to run alone.
  std::ranges::sort(downloads, std::greater(), &Download::size);
  const auto start = std::chrono::steady_clock::now();
  in_parallel(downloads, options, &Download::fetch, [&] {
    const double done = sum_of(downloads, &Download::bytes_held);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    observer.downloaded({done, std::max(total, 1.0), (done - held) / taken.count()});
  });
  std::ranges::for_each(downloads, &Download::link);
}

}  // namespace weft
