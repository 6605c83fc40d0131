#include "daemon/provision/provisioner.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <csignal>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

using namespace std::chrono_literals;

/// Waits for that long, and returns true at once if a signal comes.
bool wait_for_signal(const os::Fd& signals, Duration length) {
  pollfd watched{.fd = signals.get(), .events = POLLIN};
  const auto end = os::awake_time() + length;
  while (watched.revents == 0 && os::awake_time() < end)
    poll(&watched, 1, os::poll_timeout_ms(end - os::awake_time()));
  return watched.revents != 0;
}

}  // namespace

void Provisioner::run() {
  const auto signals = os::catch_signals({SIGINT, SIGTERM, SIGHUP});
  log_(fmt::format("keeping up to {} while jobs wait", counted(rules_.most, "worker")));
  while (!is_instance_stopped()) {
    review();
    if (wait_for_signal(signals, rules_.first_backoff)) break;
  }
  std::vector<std::string> queued;
  for (const auto& pilot : slurm_.list()) {
    if (pilot.phase == provision::Pilot::Phase::queued) queued.push_back(pilot.id);
  }
  slurm_.cancel(queued);
  log_(fmt::format("ending: cancelled {}; any that run stay until they are idle",
                   counted(std::ssize(queued), "queued allocation")));
}

bool Provisioner::is_instance_stopped() const {
  if (destination_.access_file) return false;
  const auto owner = os::Folder{destination_.folder}.owner();
  return !owner || owner->stopped;
}

void Provisioner::review() {
  try {
    client_.set_deadline(os::steady_now() + 5s);
    // The workers are listed first. In that order, a task that starts between the two requests is
    // not counted both as waiting and as keeping a worker busy.
    auto workers = client_.ask(ListWorkers{});
    // The pool compares each worker's end with this process's own steady clock.
    for (auto& worker : workers.rows) {
      if (worker.ends) worker.info.ends = os::read_wall_clock().to_steady(*worker.ends);
    }
    const auto demand = client_.ask(GetDemand{});
    if (demand.groups.empty() && is_pool_empty_) return;
    const auto pilots = slurm_.list();
    const auto moves = pool_.review(pilots, workers, demand, os::steady_now());
    is_pool_empty_ = pilots.empty() && moves.requests == 0;
    for (const auto& notice : moves.notices) log_(notice);
    request(moves.requests);
    slurm_.cancel(moves.cancels);
    for (const auto& id : moves.cancels) log_("cancelled allocation " + id);
    release(moves.releases);
    last_problem_.clear();
  } catch (const Error& error) {
    if (std::exchange(last_problem_, error.what()) != error.what())
      log_(printable(last_problem_) + "; trying again");
  }
}

void Provisioner::request(std::int64_t count) {
  try {
    for (; count > 0; --count) {
      const auto id = slurm_.request();
      pool_.on_requested(id);
      log_("requested allocation " + id);
    }
  } catch (const Error& error) {
    log_(fmt::format("{}; asking for no other for {}", printable(error.what()),
                     duration_text(pool_.on_failure(os::steady_now()))));
  }
}

void Provisioner::release(const std::vector<std::string>& ids) {
  if (ids.empty()) return;
  std::map<std::string, std::string> ids_by_worker;
  SetDrained drain{
      .drained = true, .reason = "its allocation is being released", .outlasts_worker = false};
  for (const auto& id : ids) {
    const auto name = rules_.worker_of(id);
    drain.names.push_back(name);
    ids_by_worker[name] = id;
  }
  client_.set_deadline(os::steady_now() + 30s);
  client_.ask(drain);
  SetDrained resume;
  std::vector<std::string> idle;
  for (const auto& worker : client_.ask(ListWorkers{}).rows) {
    const auto found = ids_by_worker.find(worker.info.name);
    if (found == ids_by_worker.end()) continue;
    if (worker.tasks > 0) {
      resume.names.push_back(worker.info.name);
    } else {
      idle.push_back(found->second);
    }
  }
  if (!resume.names.empty()) client_.ask(resume);
  slurm_.cancel(idle);
  for (const auto& id : idle) log_("released allocation " + id + ", whose worker was idle");
}

}  // namespace rota::daemon
