#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace softmargin {

/// Memory on a cache-line boundary; large blocks ask for huge pages, which makes first touches cheap.
void* allocate_block(std::size_t bytes);
void free_block(void* block) noexcept;
/// The same hint, for the whole huge pages within untouched memory.
void prefer_huge_pages(void* block, std::size_t bytes);
/// Also has all threads fault those pages in, which takes far longer than filling them.
void prepare_pages(void* block, std::size_t bytes);

template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* block, std::size_t /*count*/) noexcept { free_block(block); }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  bool operator==(const BufferAllocator&) const = default;
};

/// An aligned vector that leaves new numbers unset, so that the threads that fill it touch it first.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

/// std::vector<T>(count), on huge pages if it is large.
template <class T>
std::vector<T> large_vector(std::size_t count) {
  std::vector<T> values;
  values.reserve(count);
  prepare_pages(values.data(), count * sizeof(T));
  values.resize(count);
  return values;
}

}  // namespace softmargin
