#pragma once

#include <functional>
#include <memory>

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Keeps the waiting jobs by *size*, which is a request without its limit. Among jobs of one size,
/// one with a shorter limit fits wherever a longer one does. So the first job that fits is found by
/// testing a few limits, however many jobs wait.
class SizeIndex {
 public:
  using Test = std::function<bool(Shape&)>;
  /// If one job passes a test, then all the shorter jobs of its size must pass, or all the longer.
  enum class AlsoPasses : std::uint8_t { shorter, longer };

  SizeIndex();
  SizeIndex(const SizeIndex&) = delete;
  SizeIndex& operator=(const SizeIndex&) = delete;
  ~SizeIndex();

  void insert(WaitingJob& job);
  void erase(const WaitingJob& job);
  std::size_t sizes() const;
  /// Counts the jobs, at the cost of a step for each size.
  std::size_t jobs() const;
  /// Returns the first job behind `key` whose shape passes the test, or `best` if that comes
  /// sooner.
  WaitingJob* first_behind(const OrderKey& key, const Test& test, AlsoPasses also,
                           WaitingJob* best) const;

 private:
  struct Trees;  // This is opaque, because its header is slow to compile.
  std::unique_ptr<Trees> trees_;
};

}  // namespace rota::policy
