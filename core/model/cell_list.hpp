#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace rota::inline model {

/// Holds the cells of a sweep in one allocation, so that they take about as much memory as their
/// file. No cell may contain a NUL.
class CellList {
 public:
  CellList() = default;
  CellList(std::initializer_list<std::string_view> cells) {
    for (const auto cell : cells) push_back(cell);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Returns the length of all the cells, with one more byte for each.
  std::size_t bytes() const { return text_.size(); }
  std::string_view operator[](std::size_t nth) const { return &text_[start_of(nth)]; }
  /// Calls `visit` with each of `count` cells, beginning with the one at the place `first`.
  template <class Visitor>
  void for_each(std::size_t first, std::size_t count, Visitor visit) const {
    for (auto start = count > 0 ? start_of(first) : 0; count > 0; --count) {
      const std::string_view cell{&text_[start]};
      visit(cell);
      start += cell.size() + 1;
    }
  }
  /// Returns copies of those cells.
  std::vector<std::string> texts(std::size_t first, std::size_t count) const {
    std::vector<std::string> all;
    for_each(first, count, [&](std::string_view cell) { all.emplace_back(cell); });
    return all;
  }

  void reserve_bytes(std::size_t bytes) { text_.reserve(bytes); }
  void push_back(std::string_view cell) {
    if (size_ % stride == 0 && size_ > 0) starts_.push_back(text_.size());
    text_.append(cell).push_back('\0');
    ++size_;
  }

 private:
  static constexpr std::size_t stride = 32;

  std::size_t start_of(std::size_t nth) const {
    auto start = nth < stride ? 0 : starts_[nth / stride - 1];
    for (auto between = nth % stride; between > 0; --between) start = text_.find('\0', start) + 1;
    return start;
  }

  std::string text_;  ///< Each cell ends in a NUL.
  /// This says where every `stride`th cell begins, leaving out the first cell of all.
  std::vector<std::size_t> starts_;
  std::size_t size_ = 0;
};

}  // namespace rota::inline model
