#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace rota::inline model {

/// This is a vector for small, plain values, of which there is nearly always one or none. It takes
/// 16 bytes, and allocates only for a second value. The small vectors of libraries take twice that.
template <class T>
class InlineVector {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(T*));

 public:
  InlineVector() = default;
  InlineVector(const InlineVector& other) {
    reserve(other.size_);
    std::copy(other.begin(), other.end(), begin());
    size_ = other.size_;
  }
  InlineVector(InlineVector&& other) noexcept { swap(other); }
  InlineVector& operator=(InlineVector other) noexcept {
    swap(other);
    return *this;
  }
  ~InlineVector() {
    if (capacity_ > 1) delete[] storage_.many;
  }

  T* begin() { return capacity_ > 1 ? storage_.many : &storage_.one; }
  T* end() { return begin() + size_; }
  const T* begin() const { return capacity_ > 1 ? storage_.many : &storage_.one; }
  const T* end() const { return begin() + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t nth) { return begin()[nth]; }
  const T& front() const { return *begin(); }
  const T& back() const { return *(end() - 1); }

  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    T* larger = new T[count];
    std::copy(begin(), end(), larger);
    if (capacity_ > 1) delete[] storage_.many;
    storage_.many = larger;
    capacity_ = static_cast<std::uint32_t>(count);
  }
  T& insert(const T* place, T value) {
    const auto offset = place - begin();
    if (size_ == capacity_) reserve(2 * size());
    std::copy_backward(begin() + offset, end(), end() + 1);
    ++size_;
    return begin()[offset] = value;
  }
  T& emplace_back(T value = {}) { return insert(end(), value); }
  void erase(T* from, T* to) {
    std::copy(to, end(), from);
    size_ -= static_cast<std::uint32_t>(to - from);
  }
  void clear() { size_ = 0; }

  bool operator==(const InlineVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  union Storage {
    T one;
    T* many;
    Storage() : many(nullptr) {}
  };

  void swap(InlineVector& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  Storage storage_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 1;
};

}  // namespace rota::inline model
