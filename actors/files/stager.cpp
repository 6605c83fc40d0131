#include "actors/files/stager.hpp"

#include "os/files.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

/// A worker has this many requests with data under way to its instance.
constexpr std::size_t window_to_instance = 8;
/// A task that has succeeded and is then stopped has its grace period plus this to send its
/// results.
constexpr Duration results_patience = std::chrono::seconds{2};
/// What a stopped task wrote is given up only if its transfer makes no progress for the grace
/// period plus this.
constexpr Duration leftovers_patience = std::chrono::seconds{30};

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
      connection_(std::move(instance), window_to_instance) {
  for (auto& folder : abandoned_workspaces(workdir_))
    output_threads_.post([folder = std::move(folder)] { os::remove_tree(folder); });
}

void Stager::silence() {
  is_silent_ = true;
  std::unique_lock lock{mutex_};
  for (const auto& [attempt, task] : tasks_) task->stops.stop_all();
  lock.unlock();
  input_threads_.finish();
  output_threads_.finish();
  first_rank_threads_.finish();
  connection_.finish();
}

Workspace& Stager::workspace() {
  const std::lock_guard lock{workspace_mutex_};
  if (workspace_) return *workspace_;
  return workspace_.emplace(workdir_, [this](CacheNews news) {
    if (!is_silent_) to_worker_({.event = std::move(news)});
  });
}

void Stager::name_workspace(Spawn& spawn) {
  try {
    auto call = *spawn.call;
    call.workspace = workspace().path();
    spawn.call = share(std::move(call));
  } catch (const DiskShortage&) {
    return;  // Only a call with a large result fails for this.
  }
}

void Stager::on_order(ToKeeper order) {
  auto* const spawn = std::get_if<Spawn>(&order.order);
  if (spawn != nullptr && spawn->call) name_workspace(*spawn);
  std::unique_lock lock{mutex_};
  if (spawn != nullptr &&
      (spawn->sandbox || (spawn->call && spawn->call->calls->needs_fetching()))) {
    const auto task = tasks_[order.attempt] = std::make_shared<Task>();
    task->attempt = order.attempt;
    task->grace = spawn->request.grace;
    task->spawn = std::move(*spawn);
    if (is_silent_) task->stops.stop_all();
    lock.unlock();
    if (!stop_timer_.start() || !input_threads_.post([this, task] { fill(task); }))
      finish(task, without_a_thread());
    return;
  }
  if (const auto found = tasks_.find(order.attempt); found != tasks_.end()) {
    auto& task = *found->second;
    if (const auto* terminate = std::get_if<Terminate>(&order.order))
      on_terminate(task, *terminate);
    if (task.phase == Task::Phase::filling) task.orders.push_back(order);
    if (task.phase != Task::Phase::running) return;
  }
  lock.unlock();
  to_launcher_(order);
}

void Stager::on_terminate(Task& task, const Terminate& order) {
  auto& stops = task.stops;
  if (order.at_once) {
    stops.stop_all();
    return;
  }
  if (task.phase == Task::Phase::filling) {
    stops.work.request_stop();  // The task has no results to wait for.
  } else {
    stop_timer_.stop_after(stops.work, task.grace + results_patience);
  }
  stop_timer_.stop_after(stops.leftovers, task.grace + leftovers_patience,
                         stops.leftovers_progress);
}

std::optional<Result> Stager::fetch_inputs(Task& task) {
  auto& spawn = task.spawn;
  if (spawn.call) {
    auto call = *spawn.call;
    auto& inputs = task.call_inputs.emplace(connection_, task.attempt, task.stops.work.get_token(),
                                            task.call_statistics);
    auto failure = inputs.fetch(call, [this]() -> Workspace& { return workspace(); });
    if (failure) return failure;
    spawn.call = share(std::move(call));
  }
  if (!spawn.sandbox) return std::nullopt;
  return task.sandbox.emplace(workspace(), connection_, task.attempt, spawn, task.stops).fill();
}

void Stager::fill(const TaskPointer& task) {
  std::optional<Result> failure;
  try {
    failure = fetch_inputs(*task);
    throw_if_stopped(task->stops.work.get_token());
  } catch (const TransferStopped&) {
    failure = {.outcome = Outcome::unstarted};
  } catch (const DiskShortage& shortage) {
    task->disk_problem = shortage.kind();
    const bool is_crowded = shortage.kind() == DiskProblem::crowded;
    failure = {.outcome = is_crowded ? Outcome::unstarted : Outcome::transfer_failed,
               .message = shortage.what()};
  } catch (const std::exception& error) {
    failure = {.outcome = Outcome::transfer_failed, .message = error.what()};
  }
  task->input_time = os::awake_time() - task->launched;
  if (failure) {
    finish(task, std::move(*failure));
  } else {
    start(task);
  }
}

void Stager::start(const TaskPointer& task) {
  os::count_activity([&](Activity& all) { all.staging().input_times.observe(task->input_time); });
  if (task->sandbox) task->sandbox->adapt_spawn(task->spawn);
  std::vector<ToKeeper> orders;
  orders.push_back({task->attempt, std::move(task->spawn)});
  // The task stays in `filling` until no order is left, so that a new one cannot overtake these.
  while (!orders.empty()) {
    for (const auto& order : orders) to_launcher_(order);
    const std::lock_guard lock{mutex_};
    orders = std::exchange(task->orders, {});
    if (orders.empty() && task->phase == Task::Phase::filling) task->phase = Task::Phase::running;
  }
}

void Stager::on_event(FromKeeper event) {
  auto* result = std::get_if<Result>(&event.event);
  TaskPointer task;
  if (result != nullptr) {
    const std::lock_guard lock{mutex_};
    if (const auto found = tasks_.find(event.attempt); found != tasks_.end()) task = found->second;
    if (!task && event.home) {
      task = tasks_[event.attempt] = std::make_shared<Task>();
      task->attempt = event.attempt;
      task->grace = event.home->grace;
      if (is_silent_) task->stops.stop_all();
    }
    if (task) task->phase = Task::Phase::sending_outputs;
  }
  if (!task) {
    to_worker_(std::move(event));
    return;
  }
  task->costs = std::move(event.costs);
  task->call_home = std::move(event.home);
  if (!task->sandbox && !task->call_home) {
    finish(task, std::move(*result), event.successor);
    return;
  }
  const auto began = os::awake_time();
  // A call keeps its room while its result is stored, which bounds the results on the disk.
  if (!task->call_home && vacates_before_result(*result)) to_worker_({event.attempt, Vacated{}});
  auto& pool =
      task->sandbox && task->sandbox->awaits_other_ranks() ? first_rank_threads_ : output_threads_;
  if (!stop_timer_.start() ||
      !pool.post([this, task, began, result = *result] { send_outputs(task, result, began); }))
    finish(task, without_a_thread());
}

void Stager::send_outputs(const TaskPointer& task, Result result, Duration began) {
  try {
    if (task->call_home)
      result = store_call_result(connection_, *task->call_home, std::move(result),
                                 task->stops.work.get_token(), task->call_statistics);
    if (task->sandbox) result = task->sandbox->send_outputs(std::move(result), began);
  } catch (const std::exception& error) {
    result = {.outcome = Outcome::transfer_failed, .message = error.what()};
  }
  os::count_activity(
      [&](Activity& all) { all.staging().output_times.observe(os::awake_time() - began); });
  finish(task, std::move(result));
}

void Stager::finish(const TaskPointer& task, Result result, std::optional<AttemptId> successor) {
  auto statistics = task->sandbox ? task->sandbox->statistics() : Staged{};
  statistics.fetched_bytes += task->call_statistics.fetched_bytes;
  statistics.cached_bytes += task->call_statistics.cached_bytes;
  statistics.sent_bytes += task->call_statistics.sent_bytes;
  statistics.oversize_bytes += task->call_statistics.oversize_bytes;
  statistics.input_time = task->input_time;
  if (task->disk_problem != DiskProblem::none) statistics.disk_problem = task->disk_problem;
  result.staged = share(statistics);
  if (!successor) result.end = os::steady_now();  // A successor has started at that end.
  task->sandbox.reset();
  task->call_inputs.reset();
  task->stops.stop_all();  // This lets the timer forget the task.
  std::unique_lock lock{mutex_};
  tasks_.erase(task->attempt);
  lock.unlock();
  if (!is_silent_) to_worker_({task->attempt, std::move(result), successor, task->costs});
}

}  // namespace rota::actors
