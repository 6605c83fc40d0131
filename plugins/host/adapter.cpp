#include "plugins/host/adapter.hpp"

#include <algorithm>

#include "core/model/errors.hpp"
#include "core/policy/array_plan.hpp"
#include "core/policy/choosing.hpp"
#include "os/meter.hpp"

namespace rota::plugin_host {
namespace {

using plugin::Job;

/// A plugin's `Job*` is an opaque pointer to the core's waiting job.
policy::WaitingJob& to_core(Job* job) {
  if (job == nullptr) throw Error("a null Job* was given to the pass");
  return *reinterpret_cast<policy::WaitingJob*>(job);
}

Job* to_plugin(policy::WaitingJob* job) { return reinterpret_cast<Job*>(job); }

TimePoint to_core(plugin::Time time) { return TimePoint{time.time_since_epoch()}; }

plugin::Time to_plugin(TimePoint time) { return plugin::Time{time.time_since_epoch()}; }

policy::Slot to_core(const plugin::Slot& slot) {
  policy::Slot result{.start = to_core(slot.start)};
  for (const auto worker : slot.workers) result.workers.emplace_back(WorkerId{raw(worker)});
  return result;
}

template <class Ids>
std::vector<plugin::Worker> to_plugin_workers(const Ids& ids) {
  std::vector<plugin::Worker> workers;
  workers.reserve(ids.size());
  for (const auto id : ids) workers.push_back(plugin::Worker{raw(id)});
  return workers;
}

std::optional<plugin::Slot> to_plugin(const std::optional<policy::Slot>& slot) {
  if (!slot) return std::nullopt;
  return plugin::Slot{to_plugin(slot->start), to_plugin_workers(slot->workers)};
}

plugin::Amounts to_plugin(const Resources& amounts) {
  return {.cpus_milli = amounts.cpus_milli,
          .mem_bytes = amounts.mem_bytes,
          .gpus_milli = amounts.gpus_milli,
          .disk_bytes = amounts.disk_bytes,
          .counts = amounts.named};
}

/// The time of a search for room counts as matching, and not as the plugin's own.
constexpr os::Busy::Within matching{Work::match};

/// Carries out a plugin's calls during one pass. A null job or an unknown worker is answered with
/// an exception, and the planner checks every slot, so no mistake reaches an assertion.
class PlannerPass : public plugin::Pass {
 public:
  explicit PlannerPass(policy::Planner& planner)
      : planner_(planner),
        workers_(planner.timeline().workers()),
        shapes_(planner.timeline().shapes()),
        claims_(planner.timeline().claims()),
        matcher_(planner.timeline().matcher()),
        backlog_(planner.backlog()) {}

  plugin::Time now() const override { return to_plugin(planner_.now()); }
  bool freed() const override { return planner_.freed(); }
  Job* first() override { return show(backlog_.first()); }
  Job* next(Job* job) override { return show(backlog_.within_depth(backlog_.next(to_core(job)))); }
  Job* next_to_fit(Job* job, plugin::Also also) override {
    const os::Busy busy{matching};
    return show(backlog_.next_to_fit(
        to_core(job), {.with_slot = also.with_slot, .without_slot = also.without_slot}));
  }
  Job* next_priority(Job* job) override {
    return show(backlog_.within_depth(backlog_.next_priority(to_core(job))));
  }
  std::vector<Job*> fronts() override {
    std::vector<Job*> jobs;
    for (auto* front : backlog_.by_shape().fronts()) {
      if (auto* job = show(backlog_.within_depth(front))) jobs.push_back(job);
    }
    return jobs;
  }
  Job* next_alike(Job* job) override {
    return show(backlog_.within_depth(backlog_.by_shape().next(to_core(job))));
  }
  std::vector<Job*> arrivals() override {
    std::vector<Job*> jobs;
    for (auto* job : backlog_.take_arrivals()) jobs.push_back(to_plugin(job));
    return jobs;
  }
  void limit_depth(std::int64_t depth) override {
    backlog_.set_depth(std::max<std::int64_t>(depth, 1));
  }
  bool is_waiting(Job* job) const override { return to_core(job).has_tasks(); }

  plugin::JobInfo describe(Job* job) const override {
    const auto& waiting = to_core(job);
    auto info = describe(*waiting.shape, waiting.order_key());
    info.tasks = waiting.tasks();
    info.has_inputs = waiting.entry.inputs != nullptr;
    return info;
  }
  plugin::JobInfo describe(const policy::Shape& shape, const policy::OrderKey& key) const {
    const auto& request = shape.request;
    const auto& rules = *request.rules;
    return {.id = raw(key.job),
            .priority = key.priority,
            .submitted = to_plugin(key.submitted),
            .limit = request.planned(),
            .nodes = request.nodes,
            .cpus_milli = request.each.cpus_milli,
            .mem_bytes = request.each.mem_bytes,
            .gpus_milli = request.each.gpus_milli,
            .disk_bytes = request.each.disk_bytes,
            .counts = request.each.named,
            .grace = request.grace,

            .shape = shape.serial,
            .rules = shape.rules_hash,
            .has_preferences = !rules.prefer.empty(),
            .has_tag_rules = !rules.with.empty() || !rules.apart.empty(),

            .has_company = shapes_.is_company(shape)};
  }

  std::vector<plugin::WorkerInfo> workers() const override {
    std::vector<plugin::WorkerInfo> all;
    all.reserve(workers_.all().size());
    for (const auto& worker : workers_.all()) {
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
    const auto& list = to_core(job).shape->shortlist;
    return list ? std::optional{to_plugin_workers(*list)} : std::nullopt;
  }
  std::vector<plugin::Worker> favourites(Job* job) const override {
    return to_plugin_workers(workers_.favourites(*to_core(job).shape->request.rules));
  }
  int preference(Job* job, plugin::Worker worker) const override {
    return to_core(job).shape->request.rules->preference(find(worker).labels);
  }

  bool has_room(Job* job) override { return matcher_.has_room_now(*to_core(job).shape); }
  bool has_room(Job* job, plugin::Worker worker) const override {
    return matcher_.has_room_now(find(worker), *to_core(job).shape);
  }

  std::optional<plugin::Slot> fit_now(Job* job) override {
    const os::Busy busy{matching};
    return near_inputs(job, matcher_.fit_now(*to_core(job).shape));
  }
  std::optional<plugin::Slot> fit_near_inputs(Job* job) override {
    const os::Busy busy{matching};
    auto slot = matcher_.fit_now(*to_core(job).shape);
    return slot && planner_.move_near_inputs(to_core(job), *slot) ? to_plugin(slot) : std::nullopt;
  }
  std::optional<plugin::Slot> fit_now_among(
      Job* job, const std::function<bool(plugin::Worker)>& is_wanted) override {
    const os::Busy busy{matching};
    const policy::Matcher::WorkerTest test = [&](WorkerId id) {
      return is_wanted(plugin::Worker{raw(id)});
    };
    return near_inputs(job, matcher_.fit_now_among(*to_core(job).shape, test), test);
  }
  std::optional<plugin::Slot> earliest(Job* job) override {
    const os::Busy busy{matching};
    return near_inputs(job, matcher_.earliest(*to_core(job).shape));
  }
  bool has_no_slot(Job* job) override { return matcher_.has_no_slot(*to_core(job).shape); }

  bool start(Job* job, const plugin::Slot& slot) override {
    return planner_.start(to_core(job), to_core(slot));
  }
  bool start_on(Job* job, plugin::Worker worker, std::optional<std::uint32_t> gpu) override {
    policy::Slot slot{.start = planner_.now()};
    slot.workers.emplace_back(WorkerId{raw(worker)});
    return planner_.start(to_core(job), slot, gpu);
  }
  std::optional<plugin::Slot> reservation(Job* job) const override {
    const auto& held = to_core(job).reservation;
    if (!held) return std::nullopt;
    return plugin::Slot{to_plugin(held->slot.start), to_plugin_workers(held->slot.workers)};
  }
  bool reserve(Job* job, const plugin::Slot& slot) override {
    return planner_.reserve(to_core(job), to_core(slot));
  }
  void release(Job* job) override { backlog_.reservations().release(to_core(job)); }
  void release_next(Job* job) override { backlog_.reservations().release_next(to_core(job)); }
  std::int64_t plan_later_tasks(Job* job, std::int64_t most) override {
    if (to_core(job).tasks() <= 1) return 0;
    const os::Busy busy{matching};
    if (planner_.is_yielding()) return 0;
    return policy::plan_later_tasks(planner_, to_core(job), most);
  }
  std::vector<Job*> reserved() override {
    std::vector<Job*> jobs;
    for (const auto& [key, job] : backlog_.reserved()) jobs.push_back(to_plugin(job));
    return jobs;
  }
  void claim(Job* job) override {
    if (!planner_.is_yielding()) claims_.claim(*to_core(job).shape, to_core(job).id());
  }
  bool fence(Job* job) override { return claims_.fence(*to_core(job).shape, to_core(job).id()); }

  void withhold(Job* job, std::string why) override {
    claims_.withhold(*to_core(job).shape, std::move(why));
  }

  void allow_successors(bool strict_order) override {
    planner_.allow_successors(strict_order ? policy::Succession::in_order
                                           : policy::Succession::any_worker);
  }
  void request_pass(plugin::Time time) override { planner_.request_pass(to_core(time)); }
  bool may_move_up(Job* job) override {
    auto& waiting = to_core(job);
    auto& held = waiting.reservation;
    return !held || matcher_.may_move_up(*waiting.shape, held->slot, held->checked_at);
  }
  std::int64_t shapes() override { return static_cast<std::int64_t>(backlog_.by_shape().shapes()); }
  std::uint64_t workers_revision() const override { return workers_.revision(); }
  plugin::Candidates candidates(std::int64_t below, std::int64_t spare) override {
    const os::Busy busy{matching};
    const auto found = find_candidates(planner_.timeline(), backlog_, below, as_count(spare));
    plugin::Candidates result{.jobs = show(found.jobs), .has_more = found.has_more};
    for (const auto* worker : found.workers)
      result.workers.push_back(plugin::Worker{raw(worker->id)});
    return result;
  }
  std::vector<Job*> lowest_scores(const plugin::Ranking& ranking, std::int64_t most,
                                  const std::function<bool(plugin::Worker)>& is_wanted) override {
    const os::Busy busy{matching};
    const auto lowest = [&](const policy::Shape& shape, const policy::JobSize& least,
                            const policy::JobSize& largest, const policy::OrderKey& first,
                            double weight) {
      auto info = describe(shape, first);
      info.limit = least.planned;
      info.mem_bytes = least.mem_bytes;
      info.disk_bytes = least.disk_bytes;
      auto amounts = to_plugin(shape.request.each);
      amounts.mem_bytes = largest.mem_bytes;
      amounts.disk_bytes = largest.disk_bytes;
      return ranking.score(info, amounts, weight);
    };
    const auto weight = [&](const policy::WaitingJob& job) {
      return ranking.weight(describe(*job.shape, job.order_key()));
    };
    policy::Matcher::WorkerTest test;
    if (is_wanted) test = [&](WorkerId id) { return is_wanted(plugin::Worker{raw(id)}); };
    return show(find_lowest_scores(matcher_, backlog_, {weight, lowest}, as_count(most), test));
  }
  void withhold_large(std::int64_t mem_bytes, std::string why) override {
    claims_.withhold_large(mem_bytes, std::move(why));
  }

 private:
  /// Hands the plugin a job of its walk, and counts that.
  Job* show(policy::WaitingJob* job) { return to_plugin(planner_.examine(job)); }
  std::vector<Job*> show(const std::vector<policy::WaitingJob*>& jobs) {
    std::vector<Job*> shown;
    shown.reserve(jobs.size());
    for (auto* one : jobs) {
      if (auto* job = show(one)) shown.push_back(job);
    }
    return shown;
  }
  static std::size_t as_count(std::int64_t number) {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(number, 0, INT32_MAX));
  }

  std::optional<plugin::Slot> near_inputs(Job* job, std::optional<policy::Slot> slot,
                                          const policy::Matcher::WorkerTest& is_wanted = {}) const {
    if (slot && to_core(job).entry.inputs)
      planner_.move_near_inputs(to_core(job), *slot, is_wanted);
    return to_plugin(slot);
  }

  const policy::WorkerView& find(plugin::Worker id) const {
    const auto* worker = workers_.find(WorkerId{raw(id)});
    if (worker == nullptr) throw Error("an unknown Worker was given to the pass");
    return *worker;
  }
  plugin::WorkerInfo describe(const policy::WorkerView& worker) const {
    return {.id = plugin::Worker{raw(worker.id)},
            .kind = worker.kind,
            .capacity = to_plugin(worker.capacity),
            .free = to_plugin(worker.resources.free()),
            .gpus_used_milli = worker.resources.gpus().used_milli()};
  }

  policy::Planner& planner_;
  const policy::WorkerTable& workers_;
  const policy::ShapeTable& shapes_;
  policy::Claims& claims_;
  policy::Matcher& matcher_;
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
