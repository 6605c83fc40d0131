#pragma once

#include <functional>
#include <memory>

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// The waiting jobs by size, which is a request less its limit. Among jobs of one size, one with a
/// shorter limit fits wherever a longer one does. So the first that fits is found by testing a few
/// limits, however many jobs wait.
class SizeIndex {
 public:
  using Test = std::function<bool(Shape&)>;
  /// If a test holds for one job, it must hold for all of its size that are:
  enum class Also : std::uint8_t { shorter, longer };

  SizeIndex();
  SizeIndex(const SizeIndex&) = delete;
  SizeIndex& operator=(const SizeIndex&) = delete;
  ~SizeIndex();

  void insert(Waiting& job);
  void erase(const Waiting& job);
  std::size_t sizes() const;
  /// The first job behind `rank` whose shape passes the test, or `best` if that comes sooner.
  Waiting* first_behind(const OrderKey& rank, const Test& test, Also also, Waiting* best) const;

 private:
  struct Trees;
  std::unique_ptr<Trees> trees_;
};

}  // namespace rota::policy
