#include "keeper/interpreter.hpp"

#include <fmt/core.h>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::keeper {
namespace {

constexpr Duration longest_idle_time = std::chrono::seconds{30};
/// The first look only begins to measure, because a library's threads may spin for a moment.
constexpr Duration use_look_interval = std::chrono::seconds{1};
/// Nothing announces that another worker has begun to wait for a GPU, so the keeper looks.
constexpr Duration gpu_look_interval = std::chrono::milliseconds{100};

}  // namespace

Interpreter::Interpreter(os::Fd socket, const Spawn& first)
    : link_(std::move(socket)),
      description_{.kind = first.call->kind, .gpus = first.gpus.visible},
      first_limit_bytes_(first.mem_limit_bytes) {}

bool Interpreter::can_run(const Spawn& spawn, const TaskProcesses& processes) const {
  return !processes.is_ending() && description_.can_run(spawn) && leaves_room_for(spawn, processes);
}

bool Interpreter::leaves_room_for(const Spawn& spawn, const TaskProcesses& processes) const {
  constexpr std::int64_t growth_divisor = 16;
  const auto limit = spawn.mem_limit_bytes;
  if (limit == 0) return true;
  const auto bytes = processes.resident_bytes();
  // A new interpreter would only import the same modules again.
  const bool has_hardly_grown =
      limit >= first_limit_bytes_ && bytes <= settled_bytes_.value_or(0) + limit / growth_divisor;
  return bytes <= limit / 4 || has_hardly_grown;
}

void Interpreter::begin_call(AttemptId attempt, const Spawn& spawn) {
  idle_since_.reset();
  const auto& workspace = spawn.call->workspace;
  result_folder_ = workspace.empty() ? "" : fmt::format("{}/result-{:x}", workspace, raw(attempt));
  link_.send(*spawn.call, result_folder_);
}

void Interpreter::on_poll(const pollfd& watched) {
  if (auto reply = link_.on_poll(watched); reply && !is_idle()) reply_ = std::move(reply);
}

bool Interpreter::may_stay(const TaskProcesses& processes) const {
  // A sandbox is removed after its task, so its interpreter is of no further use.
  return reply_ && reply_->may_stay && link_.is_open() && !processes.is_ending() &&
         !processes.spawn().input_bytes && !processes.is_gpu_awaited();
}

Result Interpreter::conclude(TaskProcesses& processes) {
  if (!reply_) reply_ = link_.read_last_reply();
  auto reply = std::exchange(reply_, std::nullopt);
  // The kernel's peak says something about this call only if it has risen.
  if (reply && reply->peak_mem_bytes > description_.peak_mem_bytes) {
    description_.peak_mem_bytes = reply->peak_mem_bytes;
    processes.note_peak_memory(description_.peak_mem_bytes);
  }
  auto result = processes.conclude();
  const auto all_cpu_time = std::max(reply ? reply->cpu_time : result.cpu_time, cpu_time_);
  result.cpu_time = all_cpu_time - std::exchange(cpu_time_, all_cpu_time);
  if (!processes.is_over()) {
    idle_since_ = os::awake_time();
    next_look_ = *idle_since_ + use_look_interval;
    cpu_time_at_last_look_.reset();
    if (first_limit_bytes_ > 0 && !settled_bytes_) settled_bytes_ = processes.resident_bytes();
  }

  if (reply && !processes.was_ended()) {
    const bool has_run = !reply->value.bytes.empty();
    result.outcome = has_run ? Outcome::exited : Outcome::launch_failed;
    result.exit_code = reply->exit_code;
    result.message = std::move(reply->message);
    if (has_run) result.value = share(std::move(reply->value));
    return result;
  }
  if (!result_folder_.empty()) os::remove_tree(result_folder_);
  if (result.outcome == Outcome::exited) {
    result.message = fmt::format("its interpreter exited with status {} before the call returned",
                                 result.exit_code);
    result.exit_code = std::max(result.exit_code, 1);
  }
  return result;
}

Duration Interpreter::next_idle_check(const TaskProcesses& processes) const {
  return processes.spawn().gpus.locks.empty()
             ? next_look_
             : std::min(next_look_, os::awake_time() + gpu_look_interval);
}

bool Interpreter::should_leave(const TaskProcesses& processes) {
  return !link_.is_open() || processes.is_ending() || processes.is_gpu_awaited() ||
         os::awake_time() >= idle_since_.value_or(Duration{}) + longest_idle_time ||
         is_at_work(processes);
}

bool Interpreter::is_at_work(const TaskProcesses& processes) {
  if (os::awake_time() < next_look_) return false;
  next_look_ = os::awake_time() + use_look_interval;
  const auto cpu_time = processes.own_cpu_time();
  const auto before = std::exchange(cpu_time_at_last_look_, cpu_time).value_or(cpu_time);
  const auto limit = processes.spawn().mem_limit_bytes;
  return cpu_time - before > use_look_interval / 10 ||
         (limit > 0 && processes.resident_bytes() > limit);
}

}  // namespace rota::keeper
