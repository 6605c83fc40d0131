#include "actors/files/stager.hpp"

#include "os/files.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

constexpr std::size_t window_to_instance = 8;
/// A task that has succeeded and is then stopped has its grace, and this, to deliver its results.
constexpr Duration results_patience = std::chrono::seconds{2};
/// What a stopped task wrote is given up only if its transfer stands still for its grace, and this.
constexpr Duration remains_patience = std::chrono::seconds{30};

Result without_a_thread() {
  return {.outcome = Outcome::lost, .message = "its worker could start no thread for its files"};
}

}  // namespace

Stager::Stager(client::Destination instance, Path workdir,
               std::function<void(const ToKeeper&)> to_launcher,
               std::function<void(FromKeeper)> to_worker)
    : workdir_(std::move(workdir)),
      to_launcher_(std::move(to_launcher)),
      to_worker_(std::move(to_worker)),
      line_(std::move(instance), window_to_instance) {
  for (auto& folder : abandoned_workspaces(workdir_))
    emptiers_.post([folder = std::move(folder)] { os::remove_tree(folder); });
}

void Stager::silence() {
  is_silent_ = true;
  std::unique_lock lock{mutex_};
  for (const auto& [attempt, task] : tasks_) task->leashes.pull();
  lock.unlock();
  fillers_.finish();
  emptiers_.finish();
  first_ranks_.finish();
  line_.finish();
}

Workspace& Stager::workspace() {
  const std::lock_guard lock{workspace_mutex_};
  if (workspace_) return *workspace_;
  return workspace_.emplace(workdir_, [this](CacheNews news) {
    if (!is_silent_) to_worker_({{}, std::move(news)});
  });
}

void Stager::obey(ToKeeper order) {
  std::unique_lock lock{mutex_};
  if (auto* spawn = std::get_if<Spawn>(&order.order); spawn != nullptr && spawn->sandbox) {
    const auto task = tasks_[order.attempt] = std::make_shared<Task>();
    task->attempt = order.attempt;
    task->grace = spawn->request.grace;
    task->spawn = std::move(*spawn);
    if (is_silent_) task->leashes.pull();
    lock.unlock();
    if (!fillers_.post([this, task] { fill(task); })) finish(task, without_a_thread());
    return;
  }
  if (const auto found = tasks_.find(order.attempt); found != tasks_.end()) {
    auto& task = *found->second;
    if (const auto* stop = std::get_if<Terminate>(&order.order)) {
      const bool has_no_results = task.phase == Task::Phase::filling;
      task.leashes.work.pull_within(has_no_results ? Duration{} : task.grace + results_patience);
      task.leashes.remains.pull_when_idle_for(task.grace + remains_patience);
      if (stop->at_once) task.leashes.pull();
    }
    if (task.phase == Task::Phase::filling) task.orders.push_back(order);
    if (task.phase != Task::Phase::running) return;
  }
  lock.unlock();
  to_launcher_(order);
}

void Stager::fill(const Held& task) {
  std::optional<Result> failure;
  try {
    failure =
        task->sandbox.emplace(workspace(), line_, task->attempt, task->spawn, task->leashes).fill();
    task->leashes.work.check();
  } catch (const Leash::Pulled&) {
    failure = {.outcome = Outcome::unstarted};
  } catch (const DiskShortage& shortage) {
    task->disk_trouble = shortage.kind();
    const bool is_crowded = shortage.kind() == DiskTrouble::crowded;
    failure = {.outcome = is_crowded ? Outcome::unstarted : Outcome::transfer_failed,
               .message = shortage.what()};
  } catch (const std::exception& error) {
    failure = {.outcome = Outcome::transfer_failed, .message = error.what()};
  }
  task->input_time = os::steady_time() - task->launched;
  failure ? finish(task, std::move(*failure)) : start(task);
}

void Stager::start(const Held& task) {
  os::count_activity([&](Activity& all) { all.staging().input_times.observe(task->input_time); });
  task->sandbox->point(task->spawn);
  std::vector<ToKeeper> orders;
  orders.push_back({task->attempt, std::move(task->spawn)});
  // Those that come meanwhile must not overtake these.
  while (!orders.empty()) {
    for (const auto& order : orders) to_launcher_(order);
    const std::lock_guard lock{mutex_};
    orders = std::exchange(task->orders, {});
    if (orders.empty() && task->phase == Task::Phase::filling) task->phase = Task::Phase::running;
  }
}

void Stager::on_event(FromKeeper event) {
  auto* result = std::get_if<Result>(&event.event);
  Held task;
  if (result != nullptr) {
    const std::lock_guard lock{mutex_};
    if (const auto found = tasks_.find(event.attempt); found != tasks_.end()) task = found->second;
    if (task) task->phase = Task::Phase::emptying;
  }
  if (!task) return to_worker_(std::move(event));
  const auto began = os::steady_time();
  to_worker_({event.attempt, Vacated{}});
  auto& crew = task->sandbox->awaits_other_ranks() ? first_ranks_ : emptiers_;
  if (!crew.post([this, task, began, result = *result] { empty(task, result, began); }))
    finish(task, without_a_thread());
}

void Stager::empty(const Held& task, Result result, Duration began) {
  try {
    result = task->sandbox->empty(std::move(result), began);
  } catch (const std::exception& error) {
    result = {.outcome = Outcome::transfer_failed, .message = error.what()};
  }
  os::count_activity([&](Activity& all) {
    all.staging().output_times.observe(task->sandbox->figures().output_time);
  });
  finish(task, std::move(result));
}

void Stager::finish(const Held& task, Result result) {
  auto figures = task->sandbox ? task->sandbox->figures() : Staged{};
  figures.input_time = task->input_time;
  if (task->disk_trouble != DiskTrouble::none) figures.disk_trouble = task->disk_trouble;
  result.staged = share(figures);
  result.end = os::wall_clock();
  task->sandbox.reset();
  std::unique_lock lock{mutex_};
  tasks_.erase(task->attempt);
  lock.unlock();
  if (!is_silent_) to_worker_({task->attempt, std::move(result)});
}

}  // namespace rota::actors
