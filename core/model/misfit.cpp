#include "core/model/misfit.hpp"

#include <fmt/core.h>

#include "core/model/text.hpp"

namespace rota::inline model {

bool MisfitCheck::add(const WorkerInfo& worker) {
  if (worker.drained) return fitting_ >= request_.nodes;
  const auto& rules = *request_.rules;
  if (request_.suits(worker.capacity.overcommitted(mem_overcommit_milli_))) {
    if (rules.admits(worker.labels, worker.taints)) {
      ++fitting_;
    } else if (objection_.empty() || rules.unmet(worker.labels) == nullptr) {
      objection_ = rules.objection(worker.labels, worker.taints);
    }
  }
  if (largest_ == nullptr || worker.capacity > largest_->capacity) largest_ = &worker;
  return fitting_ >= request_.nodes;
}

std::string MisfitCheck::problem() const {
  if (fitting_ >= request_.nodes) return {};
  const auto need = resources_text(request_.least_worker());
  if (!objection_.empty()) {
    return fmt::format("a job needs {}, and {} keeps it off {} workers that could hold that",
                       request_text(request_), printable(objection_),
                       fitting_ > 0 ? "too many of the" : "the");
  }
  if (fitting_ > 0) {
    return fmt::format("a job needs {} workers with {} each, but only {} can hold that",
                       request_.nodes, need, counted(fitting_, "worker"));
  }
  return fmt::format("no worker can hold a job that needs {} ({})", need,
                     largest_ != nullptr ? "the largest has " + resources_text(largest_->capacity)
                                         : "none is taking work");
}

}  // namespace rota::inline model
