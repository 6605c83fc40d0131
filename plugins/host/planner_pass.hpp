#pragma once

#include <algorithm>
#include <list>

#include "core/policy/array_plan.hpp"
#include "core/policy/choosing.hpp"
#include "os/meter.hpp"
#include "plugins/host/conversions.hpp"

namespace rota::plugin_host {

/// The time of a search for room counts as matching, and not as the plugin's own.
inline constexpr os::Busy::Within matching{Work::match};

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
        backlog_(planner.backlog()),
        allocations_(planner.view().allocations()),
        preemptions_(planner.view().preemptions()) {}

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
    auto info = describe(*waiting.shape, waiting.order_key(), waiting.entry.facts.get());
    info.tasks = waiting.tasks();
    info.has_inputs = waiting.entry.inputs != nullptr;
    info.ready_since = to_plugin(waiting.entry.ready_since);
    return info;
  }
  plugin::JobInfo describe(const policy::Shape& shape, const policy::OrderKey& key,
                           const JobFacts* facts = nullptr) const {
    auto info = to_plugin(shape, key, facts);
    info.has_company = shapes_.is_company(shape);
    return info;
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
  plugin::Amounts capacity() const override {
    // Many workers may each count the whole of one large disk.
    constexpr std::int64_t most_disk_bytes = INT64_MAX / 2;
    auto& sum = amounts_.emplace_back();
    for (const auto& worker : workers_.all()) {
      sum.add(worker->capacity, 1);
      sum.disk_bytes = std::min(sum.disk_bytes, most_disk_bytes);
    }
    return to_plugin(sum);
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

  std::vector<plugin::Line> lines(
      const std::function<plugin::LineKey(const plugin::JobInfo&)>& key_of,
      std::int64_t most) override {
    auto& index = backlog_.by_line();
    index.sort([&](policy::WaitingJob& job) { return key_of(describe(to_plugin(&job))); });
    std::vector<plugin::Line> all;
    all.reserve(std::min(index.fronts().size(), as_count(most)));
    for (const auto& [key, job] : index.fronts()) {
      if (std::ssize(all) >= most || show(job) == nullptr) break;
      all.push_back({job->line->key, key.priority, to_plugin(job), raw(key.job),
                     to_plugin(key.submitted), to_plugin(job->entry.ready_since)});
    }
    return all;
  }
  Job* next_in_line(Job* job, const plugin::LineKey& key) override {
    return show(backlog_.by_line().next(to_core(job), key));
  }
  bool fit_together(Job* job, Job* other, plugin::Worker worker, plugin::Time time) const override {
    const auto& view = find(worker);
    auto both = to_core(job).shape->request.each;
    both.add(to_core(other).shape->request.each, 1);
    const auto from = std::clamp(to_core(time), planner_.now(), TimePoint{endless / 2});
    return view.capacity.covers(both) && view.profile.fits(from, Duration{1}, view.need_for(both));
  }
  std::vector<plugin::Worker> closest_workers(Job* job, std::int64_t most) const override {
    return to_plugin_workers(workers_.closest_to_fitting(*to_core(job).shape, as_count(most)));
  }
  std::vector<plugin::TaskInfo> running() const override {
    std::vector<plugin::TaskInfo> tasks;
    for (const auto& [attempt, task] : allocations_.all()) {
      if (task.job.facts && !task.has_ended) tasks.push_back(describe(attempt, task));
    }
    std::ranges::sort(tasks, {}, &plugin::TaskInfo::id);
    return tasks;
  }

  std::optional<std::int32_t> lowest_preemptible() const override {
    const auto& all = preemptions_.preemptible();
    return all.empty() ? std::nullopt : std::optional{all.begin()->first};
  }
  std::vector<plugin::TaskInfo> preemptible(std::int64_t below) const override {
    std::vector<plugin::TaskInfo> tasks;
    for (const auto& [priority, attempt] : preemptions_.preemptible()) {
      if (priority >= below) break;
      tasks.push_back(describe(attempt, not_null(allocations_.find(attempt))));
    }
    return tasks;
  }
  std::optional<plugin::Amounts> lack(Job* job, plugin::Worker worker) const override {
    const auto& view = find(worker);
    if (!workers_.could_hold_now(view, *to_core(job).shape)) return std::nullopt;
    auto lacking = preemptions_.lack(to_core(job), view);
    return to_plugin(lacking.named.empty() ? lacking : amounts_.emplace_back(std::move(lacking)));
  }
  bool fits_without(Job* job, std::span<const plugin::Worker> workers,
                    std::span<const plugin::Task> victims) override {
    const os::Busy busy{matching};
    const auto slot = slot_on(workers);
    const auto attempts = attempts_of(victims);
    const auto may_stop = [&](AttemptId one) {
      return preemptions_.may_stop(to_core(job), one, slot.workers);
    };
    return std::ranges::all_of(attempts, may_stop) &&
           preemptions_.fits_without(to_core(job), slot.workers, attempts);
  }
  bool preempt(Job* job, std::span<const plugin::Worker> workers,
               std::span<const plugin::Task> victims) override {
    const os::Busy busy{matching};
    return planner_.preempt(to_core(job), slot_on(workers), attempts_of(victims));
  }
  std::int64_t preempting_tasks(Job* job) const override {
    return static_cast<std::int64_t>(preemptions_.promises().count(to_core(job).order_key()));
  }

 private:
  policy::Slot slot_on(std::span<const plugin::Worker> workers) const {
    policy::Slot slot{.start = planner_.now()};
    for (const auto worker : workers) slot.workers.emplace_back(find(worker).id);
    return slot;
  }
  /// Drops any repeats.
  static std::vector<AttemptId> attempts_of(std::span<const plugin::Task> tasks) {
    std::set<AttemptId> attempts;
    for (const auto task : tasks) attempts.insert(AttemptId{raw(task)});
    return {attempts.begin(), attempts.end()};
  }
  plugin::TaskInfo describe(AttemptId attempt, const policy::Allocation& task) const {
    auto info = to_plugin(attempt, describe(*task.shape, task.job.order_key, task.job.facts.get()),
                          task.start, task.parts);
    info.is_stopping = preemptions_.is_stopping(attempt);
    return info;
  }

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
  const policy::Allocations& allocations_;
  policy::Preemptions& preemptions_;
  mutable std::list<Resources> amounts_;  ///< The plugin has been given views of these.
};

}  // namespace rota::plugin_host
