#include "keeper/task_processes.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/model/assert.hpp"
#include "keeper/slurm_signals.hpp"
#include "os/files.hpp"
#include "os/held_folder.hpp"
#include "os/meter.hpp"
#include "os/process.hpp"
#include "os/step_processes.hpp"
#include "os/system.hpp"

namespace rota::keeper {
namespace {

/// The kill is repeated this often, because a process can fork after the tree has been listed.
constexpr Duration kill_interval = std::chrono::milliseconds{20};

}  // namespace

TaskProcesses::TaskProcesses(Spawn spawn, SpawnedProcess first, MemoryWatch& memory)
    : spawn_(std::move(spawn)),
      first_(std::move(first)),
      memory_(memory),
      timer_(os::awake_time(), spawn_.request.limit, spawn_.forewarning),
      next_sample_(timer_.started() + memory.interval()) {}

bool TaskProcesses::is_gpu_awaited() const {
  return first_.gpus && std::ranges::any_of(spawn_.gpus.locks, [&](GpuLock gpu) {
           return first_.gpus->is_awaited(gpu);
         });
}

Duration TaskProcesses::own_cpu_time() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(first_.pid, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} +
         std::chrono::duration_cast<Duration>(std::chrono::nanoseconds{time.tv_nsec});
}

void TaskProcesses::begin_call(Spawn spawn) {
  if (spawn.cpus != spawn_.cpus) move_task(spawn.cpus);
  spawn_ = std::move(spawn);
  memory_.begin_call(spawn_.mem_limit_bytes);
  timer_ = {os::awake_time(), spawn_.request.limit, spawn_.forewarning};
  use_meter_ = UseMeter{timer_.started()};
  next_sample_ = timer_.started() + memory_.interval();
}

void TaskProcesses::kill_after(Duration patience) {
  kill_at_ = std::min(kill_at_.value_or(endless), os::awake_time() + patience);
}

void TaskProcesses::reap() {
  const auto now = os::awake_time();
  int status = 0;
  pid_t child = 0;
  rusage usage{};
  while ((child = wait4(-1, &status, WNOHANG, &usage)) > 0) {
    for (const auto& time : {usage.ru_utime, usage.ru_stime})
      cpu_time_ += std::chrono::seconds{time.tv_sec} + Duration{time.tv_usec};
    // An interpreter's own peak may be that of an earlier call.
    if (child != first_.pid || !spawn_.call) memory_.on_process_ended(usage);
    if (child != first_.pid) continue;
    wait_status_ = status;
    exited_at_ = now;
  }
  has_children_ = child == 0;
  if (wait_status_ && (!kill_at_ || awaits_steps_)) end_leftovers();
}

// What the first process leaves behind gets no grace period, because the task is done. But Slurm
// gives one to the steps that a script has left running.
void TaskProcesses::end_leftovers() {
  awaits_steps_ = spawn_.slurm && has_children_ && has_steps_running();
  if (!awaits_steps_) {
    kill_at_ = os::awake_time();
  } else if (!kill_at_) {
    end_leftover_steps();
    signal_all(SIGCONT);
    kill_at_ = TaskTimer::add_time(os::awake_time(), spawn_.request.grace);
  }
}

void TaskProcesses::terminate(Outcome why, Duration grace) {
  if (!kill_at_) reap();  // If the task has just ended by itself, that is its result.
  if (!kill_at_) {
    ended_by_ = why;
    const bool is_urgent = why == Outcome::out_of_memory || why == Outcome::out_of_disk;
    ask_to_end(is_urgent ? SIGKILL : SIGTERM);
  }
  kill_at_ = std::min(kill_at_.value_or(endless), TaskTimer::add_time(os::awake_time(), grace));
  if (!has_children_) kill_at_ = os::awake_time();
}

void TaskProcesses::warn_of_stop(Duration grace) {
  if (!kill_at_) reap();
  if (kill_at_ || !spawn_.forewarning) return;
  ended_by_ = Outcome::stopped;
  forewarn(*spawn_.forewarning);
  // TERM would end a script before its trap for the warning had saved anything.
  term_at_ = TaskTimer::add_time(os::awake_time(), std::min(spawn_.forewarning->lead, grace / 2));
  kill_at_ = TaskTimer::add_time(os::awake_time(), grace);
}

void TaskProcesses::pass_on(Signal signal) const {
  if (spawn_.slurm) {
    signal_slurm_job(spawn_.slurm->serves_steps || wait_status_ ? 0 : first_.pid, signal);
  } else if (spawn_.starts_ranks) {
    for (const pid_t process : os::descendants_of(getpid())) {
      if (process != first_.pid) kill(process, signal.number);
    }
  } else {
    signal_all(signal.number);
  }
}

void TaskProcesses::set_time_limit(Duration limit) {
  spawn_.request.limit = limit;
  timer_.set_limit(limit);
}

void TaskProcesses::confine(Confine bounds) {
  spawn_.cpus = std::move(bounds.cpus);
  move_task(spawn_.cpus);
  memory_.change_limit(bounds.mem_bytes);
  next_sample_ = os::awake_time();
}

void TaskProcesses::enforce_limits() {
  if (os::awake_time() >= next_sample_) {
    const auto processes = os::descendants_of(getpid());
    orphan_guard_.cover(processes);
    if (memory_.sample(processes)) terminate(Outcome::out_of_memory, Duration{});
    if (is_out_of_disk()) terminate(Outcome::out_of_disk, Duration{});
    use_meter_.on_sample(processes, cpu_time_, memory_.present_bytes());
    next_sample_ = os::awake_time() + memory_.interval();
  }
  if (os::awake_time() < next_deadline()) return;
  if (std::exchange(term_at_, endless) <= os::awake_time()) {
    ask_to_end(SIGTERM);
  } else if (kill_at_) {
    signal_all(SIGKILL);
    kill_at_ = os::awake_time() + kill_interval;
  } else if (const auto warning = timer_.take_warning()) {
    forewarn(*warning);
  } else {
    terminate(Outcome::timeout, spawn_.request.grace);
  }
}

Result TaskProcesses::conclude() {
  ROTA_ASSERT(is_over() || spawn_.call);
  const int status = wait_status_.value_or(0);
  const auto own_outcome = WIFSIGNALED(status) ? Outcome::signalled : Outcome::exited;
  // A step server has no end of its own: it is stopped when the script ends on another node.
  const bool serves_steps = spawn_.slurm && spawn_.slurm->serves_steps;
  if ((!ended_by_ || serves_steps) && memory_.was_stopped_by_the_kernel())
    ended_by_ = Outcome::out_of_memory;
  Result result{
      .outcome = ended_by_.value_or(own_outcome),
      .exit_code = os::exit_code_of(status),
      .end = os::steady_now(),
      .peak_mem_bytes = memory_.peak_bytes(),
      .cpu_time = cpu_time_,
      .ran = std::max(exited_at_.value_or(os::awake_time()) - timer_.started(), Duration{1})};
  if (spawn_.may_be_resumed && timer_.has_warned() && !ended_by_ && !result.succeeded())
    result.outcome = Outcome::timeout;
  // A starter of ranks that was killed has left their shared memory behind.
  if (spawn_.slurm || spawn_.starts_ranks)
    os::HeldFolder::remove_abandoned(os::shared_memory_folder(), os::mpi_folder_prefix,
                                     os::remove_tree);
  if (spawn_.input_bytes) result.staged = share(Staged{.peak_disk_bytes = peak_disk_bytes_});
  return result;
}

void TaskProcesses::signal_all(int signal) const {
  // The process group is signalled first, because that is atomic. Its id is safe to use only until
  // its leader has been reaped.
  const pid_t group = wait_status_ ? -1 : first_.pid;
  const auto descendants = os::descendants_of(getpid());
  if (group > 0) kill(-group, signal);
  for (const pid_t process : descendants) {
    if (getpgid(process) != group) kill(process, signal);
  }
}

void TaskProcesses::ask_to_end(int signal) const {
  if (spawn_.slurm && signal == SIGTERM) {
    os::StepProcesses::below_this_process().ask_to_end({&first_.pid, wait_status_ ? 0U : 1U});
  } else {
    signal_all(signal);
  }
  signal_all(SIGCONT);
}

void TaskProcesses::forewarn(const Forewarning& warning) const {
  pass_on({warning.signal, warning.for_script ? SignalScope::script : SignalScope::steps});
}

// The stager measures the sandbox once more when the task has ended.
bool TaskProcesses::is_out_of_disk() {
  // The pause after a measurement is this many times its cost, so a large tree cannot take a core.
  constexpr int pause_factor = 20;
  const auto began = os::awake_time();
  if (!spawn_.input_bytes || began < next_disk_sample_) return false;
  const os::Busy busy{Work::staging};
  peak_disk_bytes_ = std::max(peak_disk_bytes_, os::bytes_below(spawn_.cwd) - *spawn_.input_bytes);
  next_disk_sample_ = began + pause_factor * (os::awake_time() - began);
  const auto limit = spawn_.request.each.disk_bytes;
  return limit > 0 && peak_disk_bytes_ > limit;
}

}  // namespace rota::keeper
