#include "plugins/host/adapter.hpp"

#include <algorithm>

#include "core/model/errors.hpp"
#include "core/policy/array_plan.hpp"
#include "os/meter.hpp"

namespace rota::plugin_host {
namespace {

using plugin::Job;

policy::Waiting& inside(Job* job) {
  if (job == nullptr) throw Error("a null Job* was given to the pass");
  return *reinterpret_cast<policy::Waiting*>(job);
}

/// Finding resources is no part of the plugin's own time.
constexpr os::Busy::Within matching{Work::match};

policy::Slot inside(const plugin::Slot& slot) {
  policy::Slot result{slot.start, {}};
  for (const auto worker : slot.workers) result.workers.emplace_back(WorkerId{raw(worker)});
  return result;
}

template <class Ids>
std::vector<plugin::Worker> outside_all(const Ids& ids) {
  std::vector<plugin::Worker> workers;
  workers.reserve(ids.size());
  for (const auto id : ids) workers.push_back(plugin::Worker{raw(id)});
  return workers;
}

std::optional<plugin::Slot> outside(const std::optional<policy::Slot>& slot) {
  if (!slot) return std::nullopt;
  return plugin::Slot{slot->start, outside_all(slot->workers)};
}

plugin::Amounts outside(const Resources& amounts) {
  return {amounts.cpus_milli, amounts.mem_bytes, amounts.gpus_milli, amounts.disk_bytes,
          amounts.named};
}

class PlannerPass : public plugin::Pass {
 public:
  explicit PlannerPass(policy::Planner& planner)
      : planner_(planner), timeline_(planner.timeline()), backlog_(planner.backlog()) {}

  plugin::Time now() const override { return planner_.now(); }
  bool freed() const override { return planner_.freed(); }
  Job* first() override { return show(backlog_.first()); }
  Job* next(Job* job) override { return show(backlog_.within_depth(backlog_.next(inside(job)))); }
  Job* next_to_fit(Job* job, plugin::Also also) override {
    const os::Busy busy{matching};
    return show(backlog_.next_to_fit(inside(job), {also.with_slot, also.without_slot}));
  }
  Job* next_priority(Job* job) override {
    return show(backlog_.within_depth(backlog_.next_priority(inside(job))));
  }
  std::vector<Job*> fronts() override {
    std::vector<Job*> jobs;
    for (auto* front : backlog_.by_shape().fronts()) {
      if (auto* job = show(backlog_.within_depth(front))) jobs.push_back(job);
    }
    return jobs;
  }
  Job* next_alike(Job* job) override {
    return show(backlog_.within_depth(backlog_.by_shape().next(inside(job))));
  }
  std::vector<Job*> arrivals() override {
    std::vector<Job*> jobs;
    for (auto* job : backlog_.take_arrivals()) jobs.push_back(reinterpret_cast<Job*>(job));
    return jobs;
  }
  void limit_depth(std::int64_t depth) override {
    backlog_.set_depth(std::max<std::int64_t>(depth, 1));
  }
  bool is_waiting(Job* job) const override { return inside(job).has_tasks(); }

  plugin::JobInfo describe(Job* job) const override {
    const auto& ticket = inside(job).ticket;
    const auto& shape = *inside(job).shape;
    const auto& request = shape.request;
    const auto& rules = *request.rules;
    return {raw(ticket.rank.job),
            ticket.rank.priority,
            ticket.rank.submitted,
            request.planned(),
            request.nodes,
            request.each.cpus_milli,
            request.each.mem_bytes,
            request.each.gpus_milli,
            request.each.disk_bytes,
            request.each.named,
            request.grace,
            std::int64_t{inside(job).ready.size()} + inside(job).lent,
            shape.serial,
            shape.rules_hash,
            !rules.prefer.empty(),
            !rules.with.empty() || !rules.apart.empty(),
            ticket.inputs != nullptr,
            timeline_.has_company(shape)};
  }

  std::vector<plugin::WorkerInfo> workers() const override {
    std::vector<plugin::WorkerInfo> all;
    all.reserve(timeline_.workers().size());
    for (const auto& worker : timeline_.workers()) {
      if (worker->open) all.push_back(describe(*worker));
    }
    return all;
  }
  plugin::WorkerInfo describe(plugin::Worker worker) const override {
    return describe(find(worker));
  }
  std::string_view label(plugin::Worker worker, const std::string& name) const override {
    const auto& labels = find(worker).labels;
    const auto found = labels.find(name);
    return found == labels.end() ? std::string_view{} : found->second;
  }
  std::optional<std::vector<plugin::Worker>> shortlist(Job* job) const override {
    const auto& list = inside(job).shape->shortlist;
    return list ? std::optional{outside_all(*list)} : std::nullopt;
  }
  std::vector<plugin::Worker> favourites(Job* job) const override {
    return outside_all(timeline_.favourites(*inside(job).shape));
  }
  int preference(Job* job, plugin::Worker worker) const override {
    return inside(job).shape->request.rules->preference(find(worker).labels);
  }

  bool has_room(Job* job) override { return timeline_.has_room_now(*inside(job).shape); }
  bool has_room(Job* job, plugin::Worker worker) const override {
    return timeline_.has_room_now(find(worker), *inside(job).shape);
  }

  std::optional<plugin::Slot> fit_now(Job* job) override {
    const os::Busy busy{matching};
    return near_inputs(job, timeline_.fit_now(*inside(job).shape));
  }
  std::optional<plugin::Slot> fit_near_inputs(Job* job) override {
    const os::Busy busy{matching};
    auto slot = timeline_.fit_now(*inside(job).shape);
    return slot && planner_.move_near_inputs(inside(job), *slot) ? outside(slot) : std::nullopt;
  }
  std::optional<plugin::Slot> fit_now_among(
      Job* job, const std::function<bool(plugin::Worker)>& is_wanted) override {
    const os::Busy busy{matching};
    const policy::InputLocations::WorkerTest test = [&](WorkerId id) {
      return is_wanted(plugin::Worker{raw(id)});
    };
    return near_inputs(job, timeline_.fit_now_among(*inside(job).shape, test), test);
  }
  std::optional<plugin::Slot> earliest(Job* job) override {
    const os::Busy busy{matching};
    return near_inputs(job, timeline_.earliest(*inside(job).shape));
  }
  bool has_no_slot(Job* job) override { return timeline_.has_no_slot(*inside(job).shape); }

  bool start(Job* job, const plugin::Slot& slot) override {
    return planner_.start(inside(job), inside(slot));
  }
  bool start_on(Job* job, plugin::Worker worker, std::optional<std::uint32_t> gpu) override {
    policy::Slot slot{now()};
    slot.workers.emplace_back(WorkerId{raw(worker)});
    return planner_.start(inside(job), slot, gpu);
  }
  std::optional<plugin::Slot> reservation(Job* job) const override {
    const auto& held = inside(job).reservation;
    if (!held) return std::nullopt;
    return plugin::Slot{held->slot.start, outside_all(held->slot.workers)};
  }
  bool reserve(Job* job, const plugin::Slot& slot) override {
    return planner_.reserve(inside(job), inside(slot));
  }
  void release(Job* job) override { backlog_.reservations().release(inside(job)); }
  void release_next(Job* job) override { backlog_.reservations().release_next(inside(job)); }
  std::int64_t plan_later_tasks(Job* job, std::int64_t most) override {
    if (inside(job).tasks() <= 1) return 0;
    const os::Busy busy{matching};
    return rota::policy::plan_later_tasks(planner_, inside(job), most);
  }
  std::vector<Job*> reserved() override {
    std::vector<Job*> jobs;
    for (const auto& [rank, job] : backlog_.reserved()) jobs.push_back(reinterpret_cast<Job*>(job));
    return jobs;
  }
  void claim(Job* job) override { timeline_.claim(*inside(job).shape, inside(job).id()); }
  bool fence(Job* job) override { return timeline_.fence(*inside(job).shape, inside(job).id()); }

  void withhold(Job* job, std::string why) override {
    timeline_.withhold(*inside(job).shape, std::move(why));
  }

  void allow_successors(bool strict_order) override {
    planner_.allow_successors(strict_order ? policy::Succession::in_order
                                           : policy::Succession::any_worker);
  }
  void request_pass(plugin::Time time) override { planner_.request_pass(time); }

 private:
  Job* show(policy::Waiting* job) { return reinterpret_cast<Job*>(planner_.examine(job)); }

  std::optional<plugin::Slot> near_inputs(
      Job* job, std::optional<policy::Slot> slot,
      const policy::InputLocations::WorkerTest& is_wanted = {}) const {
    if (slot && inside(job).ticket.inputs) planner_.move_near_inputs(inside(job), *slot, is_wanted);
    return outside(slot);
  }

  const policy::Timeline::Worker& find(plugin::Worker id) const {
    const auto* worker = timeline_.find(WorkerId{raw(id)});
    if (worker == nullptr) throw Error("an unknown Worker was given to the pass");
    return *worker;
  }
  plugin::WorkerInfo describe(const policy::Timeline::Worker& worker) const {
    return {plugin::Worker{raw(worker.id)}, worker.kind, outside(timeline_.capacity_of(worker)),
            outside(worker.ledger.free()), worker.ledger.gpus().used_milli()};
  }

  policy::Planner& planner_;
  policy::Timeline& timeline_;
  policy::Backlog& backlog_;
};

class PluginStrategy : public policy::Strategy {
 public:
  explicit PluginStrategy(std::unique_ptr<plugin::Policy> policy) : policy_(std::move(policy)) {}

  void run_pass(policy::Planner& planner) override {
    PlannerPass pass{planner};
    policy_->run(pass);
  }
  Counters counters() const override { return policy_->counters(); }

 private:
  std::unique_ptr<plugin::Policy> policy_;
};

}  // namespace

std::unique_ptr<policy::Strategy> adapt(std::unique_ptr<plugin::Policy> policy) {
  return std::make_unique<PluginStrategy>(std::move(policy));
}

}  // namespace rota::plugin_host
