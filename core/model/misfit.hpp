#pragma once

#include <string>

#include "core/model/job.hpp"
#include "core/model/worker_info.hpp"

namespace rota::inline model {

/// Finds out whether some workers could hold a request if they were idle, and words the cause if
/// not. The request and the workers must outlive it.
class MisfitCheck {
 public:
  explicit MisfitCheck(const Request& request, std::int64_t mem_overcommit_milli = whole)
      : request_(request), mem_overcommit_milli_(mem_overcommit_milli) {}

  /// Returns whether the workers so far are enough.
  bool add(const WorkerInfo& worker);
  /// Returns an empty text if they are.
  std::string problem() const;

 private:
  const Request& request_;
  std::int64_t mem_overcommit_milli_;
  std::uint32_t fitting_ = 0;
  const WorkerInfo* largest_ = nullptr;
  std::string objection_;
};

}  // namespace rota::inline model
