#pragma once

#include <functional>
#include <memory>

#include "core/policy/waiting.hpp"

namespace rota::policy {

class SizeTree;

/// A job size is that part of a request in which the jobs of one size class differ.
struct JobSize {
  Duration planned{};
  std::int64_t mem_bytes = 0;
  std::int64_t disk_bytes = 0;

  static JobSize of(const Request& request) {
    return {request.planned(), request.each.mem_bytes, request.each.disk_bytes};
  }
  bool is_within(const JobSize& other) const {
    return planned <= other.planned && mem_bytes <= other.mem_bytes &&
           disk_bytes <= other.disk_bytes;
  }
  bool operator==(const JobSize&) const = default;
};

/// Keeps waiting jobs by *size class*. The requests of one class are equal but for their limits,
/// and for memory and disk that differ by less than a factor of two. Within a class, a job fits
/// wherever a larger and longer one does. So a search tests the least that a whole stretch of jobs
/// asks for, and passes over them all if that does not fit.
class SizeIndex {
 public:
  using Test = std::function<bool(Shape&)>;
  /// If one job passes a test, then all the smaller jobs of its class must pass, or all the larger.
  enum class AlsoPasses : std::uint8_t { smaller, larger };
  SizeIndex();
  SizeIndex(const SizeIndex&) = delete;
  SizeIndex& operator=(const SizeIndex&) = delete;
  ~SizeIndex();

  void insert(WaitingJob& job);
  void erase(const WaitingJob& job);
  std::size_t classes() const;
  /// Counts the jobs, at the cost of a step for each class.
  std::size_t jobs() const;

  /// Returns the first job behind `key` whose shape passes the test, or `best` if that comes
  /// sooner.
  WaitingJob* first_behind(const OrderKey& key, const Test& test, AlsoPasses also,
                           WaitingJob* best);

  /// Returns the tree of each class, for the searches in choosing.hpp.
  std::vector<SizeTree*> trees();

 private:
  struct Trees;
  std::unique_ptr<Trees> trees_;
};

}  // namespace rota::policy
