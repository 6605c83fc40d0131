#include "core/resource/needs.hpp"

#include <algorithm>
#include <bit>

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_waiting_groups = 64;
/// A child that has just started calls this often, until its parent answers.
constexpr Duration greeting_interval = 250ms;
/// A need is repeated after this long, in case it was lost. The pause doubles while nothing
/// changes.
constexpr Duration need_interval = 10s;

/// Rounds a large count down, so that a long queue does not change the need at every level with
/// each task that starts. The rest is asked for once the first tasks have their room.
std::int64_t coarse(std::int64_t count) {
  constexpr std::int64_t most_exact = 64;
  return count <= most_exact
             ? count
             : static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)));
}

}  // namespace

std::vector<WaitingTasks> Needs::waiting() const {
  if (!workers_.site().is_elastic() || workers_.are_all_closed()) return {};
  auto [all, borrowed] = lender_.wanted();
  std::ranges::move(missing_parts_.waiting(), std::back_inserter(all));
  std::ranges::move(ready_.first_waiting_of_each_size(most_waiting_groups),
                    std::back_inserter(all));
  std::ranges::move(borrowed, std::back_inserter(all));
  return all;
}

bool Needs::may_start_on_closed_lease() const {
  const auto is_queued = [&](AttemptId id) {
    return allocations_.at(id).phase == Allocation::Phase::queued;
  };
  return std::ranges::any_of(workers_.by_id(), [&](const auto& entry) {
    return entry.second.lease.is_drained &&
           std::ranges::any_of(allocations_.attempts_on(entry.first), is_queued);
  });
}

std::vector<std::string> Needs::unusable_workers(const Request& task, TimePoint now) const {
  std::vector<std::string> names;
  if (task.limit == endless && !task.rules->has_tag_rules() && !borrower_.has_declined_any())
    return names;
  for (const auto& [name, id] : workers_.by_name()) {
    const auto& info = workers_.at(id).info;
    const bool is_barred = task.rules->has_tag_rules() && !allocations_.may_host(info, *task.rules);
    if (is_barred || now > task.latest_start(info.ends) || borrower_.has_declined(id, task))
      names.push_back(name);
  }
  return names;
}

void Needs::ask_beside_used_gpus(const WaitingTasks& tasks, const Request& lease,
                                 LeaseNeed& need) const {
  const auto fraction = tasks.request.each.gpus_milli;
  for (const auto& [name, id] : workers_.by_name()) {
    const auto& worker = workers_.at(id);
    const auto& used = allocations_.room_on(id).gpus().used_milli();
    std::int64_t places = 0;
    for (const auto gpu : worker.info.slice_gpus) places += (whole - used.at(gpu)) / fraction;
    if (places <= 0 || !worker.is_open) continue;
    auto request = lease;
    auto rules = *request.rules;
    rules.require.push_back({.label = "name", .values = {name}});
    request.rules = SharedRules{std::move(rules)};
    request.each.gpus_milli = 0;
    need.waiting.push_back({std::move(request), std::min(places, tasks.count)});
  }
}

void Needs::ask_for(const WaitingTasks& tasks, TimePoint now, LeaseNeed& need) const {
  const auto& task = tasks.request;
  Rules rules{.require = task.rules->require,
              .prefer = task.rules->prefer,
              .tolerate = task.rules->tolerate};
  if (auto names = unusable_workers(task, now); !names.empty())
    rules.require.push_back({.label = "name", .values = std::move(names), .negated = true});
  Request lease{.each = task.each,
                .nodes = task.nodes,
                .rules = SharedRules{std::move(rules)},
                .guess_mem = task.guess_mem,
                .guess_disk = task.guess_disk,
                .worker_disk_bytes = task.worker_disk_bytes};
  auto count = tasks.count;
  // A lease has whole GPUs, which the child's tasks then share.
  const auto gpus = task.each.gpus_milli;
  lease.each.gpus_milli = (gpus + whole - 1) / whole * whole;
  if (gpus > 0 && gpus < whole && task.nodes == 1) {
    ask_beside_used_gpus(tasks, lease, need);
    count = (count + whole / gpus - 1) / (whole / gpus);
  }
  need.waiting.push_back({std::move(lease), coarse(count)});
}

TimePoint Needs::send(const std::vector<WaitingTasks>& waiting, TimePoint now, Outbox& out) {
  LeaseNeed need{
      .terms_seen = slices_.terms().serial, .used = borrower_.used(), .firm = evictor_.firm_room()};
  const bool is_applied = need.terms_seen == sent_.terms_seen || sent_.terms_seen == 0 ||
                          (child_terms_.are_all_confirmed() && !may_start_on_closed_lease());
  if (!is_applied) need.terms_seen = sent_.terms_seen;
  for (const auto& tasks : waiting) ask_for(tasks, now, need);
  if (need == sent_ && now < due_) return due_;
  if (need != sent_) changed_at_ = now;
  sent_ = need;
  due_ = need.waiting.empty() ? never : now + std::max(need_interval, now - changed_at_);
  if (need.terms_seen == 0) due_ = now + greeting_interval;
  out.send(Address::of(Role::resource, workers_.site().parent), std::move(need));
  return due_;
}

}  // namespace rota::resource
