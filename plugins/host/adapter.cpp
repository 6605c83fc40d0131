#include "plugins/host/adapter.hpp"

#include <algorithm>

#include "core/model/errors.hpp"
#include "os/meter.hpp"

namespace rota {
namespace {

using plugin::Job;

Waiting& inside(Job* job) {
  if (job == nullptr) throw Error("a null Job* was given to the pass");
  return *reinterpret_cast<Waiting*>(job);
}

/// Finding resources is no part of the plugin's own time.
constexpr Busy::Within matching{Work::match};

Slot inside(const plugin::Slot& slot) {
  Slot result{slot.start, {}};
  for (const auto worker : slot.workers) result.workers.emplace_back(WorkerId{raw(worker)});
  return result;
}

std::optional<plugin::Slot> outside(const std::optional<Slot>& slot) {
  if (!slot) return std::nullopt;
  plugin::Slot result{slot->start, {}};
  for (const auto worker : slot->workers) result.workers.push_back(plugin::Worker{raw(worker)});
  return result;
}

class PlannerPass : public plugin::Pass {
 public:
  explicit PlannerPass(Planner& planner)
      : planner_(planner), timeline_(planner.timeline()), backlog_(planner.backlog()) {}

  plugin::Time now() const override { return planner_.now(); }
  bool freed() const override { return planner_.freed(); }
  Job* first() override { return show(backlog_.first()); }
  Job* next(Job* job) override { return show(backlog_.within_depth(backlog_.next(inside(job)))); }
  Job* next_to_fit(Job* job, plugin::Also also) override {
    const Busy busy{matching};
    return show(backlog_.next_to_fit(inside(job), {also.with_slot, also.without_slot}));
  }
  void limit_depth(std::int64_t depth) override {
    backlog_.set_depth(std::max<std::int64_t>(depth, 1));
  }
  bool is_waiting(Job* job) const override { return inside(job).has_tasks(); }

  plugin::JobInfo describe(Job* job) const override {
    const auto& ticket = inside(job).ticket;
    const auto& request = inside(job).shape->request;
    return {raw(ticket.rank.job),   ticket.rank.priority,    ticket.rank.submitted,
            request.planned(),      request.nodes,           request.each.cpus_milli,
            request.each.mem_bytes, request.each.gpus_milli, request.each.disk_bytes};
  }

  std::optional<plugin::Slot> fit_now(Job* job) override {
    const Busy busy{matching};
    return outside(timeline_.fit_now(*inside(job).shape));
  }
  std::optional<plugin::Slot> earliest(Job* job) override {
    const Busy busy{matching};
    return outside(timeline_.earliest(*inside(job).shape));
  }
  bool has_no_slot(Job* job) override { return timeline_.has_no_slot(*inside(job).shape); }

  bool start(Job* job, const plugin::Slot& slot) override {
    return planner_.start(inside(job), inside(slot));
  }
  std::optional<plugin::Slot> reservation(Job* job) const override {
    return outside(inside(job).reservation);
  }
  bool reserve(Job* job, const plugin::Slot& slot) override {
    return planner_.reserve(inside(job), inside(slot));
  }
  void release(Job* job) override { backlog_.release(inside(job)); }
  void claim(Job* job) override { timeline_.claim(*inside(job).shape, inside(job).id()); }
  bool fence(Job* job) override { return timeline_.fence(*inside(job).shape, inside(job).id()); }

  void allow_successors(bool strict_order) override {
    planner_.allow_successors(strict_order ? Succession::in_order : Succession::any_worker);
  }
  void request_pass(plugin::Time time) override { planner_.request_pass(time); }

 private:
  Job* show(Waiting* job) { return reinterpret_cast<Job*>(planner_.examine(job)); }

  Planner& planner_;
  Timeline& timeline_;
  Backlog& backlog_;
};

class PluginStrategy : public Strategy {
 public:
  explicit PluginStrategy(std::unique_ptr<plugin::Policy> policy) : policy_(std::move(policy)) {}

  void run_pass(Planner& planner) override {
    PlannerPass pass{planner};
    policy_->run(pass);
  }
  Counters counters() const override { return policy_->counters(); }

 private:
  std::unique_ptr<plugin::Policy> policy_;
};

}  // namespace

std::unique_ptr<Strategy> adapt(std::unique_ptr<plugin::Policy> policy) {
  return std::make_unique<PluginStrategy>(std::move(policy));
}

}  // namespace rota
