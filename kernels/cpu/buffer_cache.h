#pragma once

#include <cstddef>
#include <list>
#include <unordered_map>

namespace weft::cpu {

/// Decides which large buffers are kept for reuse. A subclass says where their memory comes from.
class BufferCache {
 public:
  static constexpr size_t kSmallest = size_t{128} << 10;

  virtual ~BufferCache() = default;
  void* take(size_t bytes);
  /// False if the buffer is not one of this cache's.
  bool give_back(void* data);
  /// Keeps the most recently used idle buffers that fit the limit.
  void shrink_idle_to(size_t limit);

 private:
  struct Buffer {
    void* data;
    size_t bytes;
  };

  virtual void* map(size_t bytes) = 0;
  virtual void unmap(void* data, size_t bytes) = 0;

  std::list<Buffer> idle_;
  std::unordered_map<void*, size_t> lent_;
};

}  // namespace weft::cpu
