#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <vector>

#include "core/model/resources.hpp"

namespace rota::policy {

/// This is an amount of one resource. `kind` is its place among those that one worker has.
struct Amount {
  std::size_t kind = 0;
  std::int64_t amount = 0;
};

/// A need lists the resources that a task takes on one worker, in the order of that worker's
/// profile. It is worked out for each search, and so must be cheap to make.
class Need {
 public:
  Need() = default;
  Need(std::initializer_list<Amount> amounts) {
    for (const auto& one : amounts) push_back(one);
  }
  /// Leaves out the resources that the task does not take, and those that the worker lacks.
  Need(const Resources& capacity, const Resources& taken) {
    std::size_t kind = 0;
    for_each_amount(capacity, taken, [&](std::int64_t amount) {
      if (amount > 0) push_back({kind, amount});
      ++kind;
    });
  }

  /// Calls `visit` with how much `resources` has of each kind that such a worker has.
  template <class Visitor>
  static void for_each_amount(const Resources& capacity, const Resources& resources,
                              Visitor visit) {
    visit(resources.cpus_milli);
    if (capacity.mem_bytes > 0) visit(resources.mem_bytes);
    if (capacity.gpus_milli > 0) visit(resources.gpus_milli);
    if (capacity.disk_bytes > 0) visit(resources.disk_bytes);
    for (const auto& entry : capacity.named) visit(resources.count(entry.first));
  }

  std::span<const Amount> amounts() const {
    return {many_.empty() ? few_.data() : many_.data(), size_};
  }
  std::span<Amount> amounts() { return {many_.empty() ? few_.data() : many_.data(), size_}; }
  void push_back(Amount one) {
    if (size_ < few_.size()) {
      few_[size_] = one;
    } else {
      add_to_many(one);
    }
    ++size_;
  }

 private:
  [[gnu::noinline]] void add_to_many(Amount one) {
    if (many_.empty()) many_.assign(few_.begin(), few_.end());
    many_.push_back(one);
  }

  std::array<Amount, 4> few_{};
  std::vector<Amount> many_;  ///< This has all the amounts once they are too many for `few_`.
  std::size_t size_ = 0;
};

/// Returns the amounts in the order that the profile of a worker with that capacity has.
inline std::vector<std::int64_t> amounts_of(const Resources& resources, const Resources& capacity) {
  std::vector<std::int64_t> amounts;
  Need::for_each_amount(capacity, resources,
                        [&](std::int64_t amount) { amounts.push_back(amount); });
  return amounts;
}

}  // namespace rota::policy
