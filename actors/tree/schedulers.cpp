#include "actors/tree/schedulers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/text.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_crashes = 10;
constexpr Duration crash_span = 10s;
/// Each crash within that span delays the next start by this much more.
constexpr Duration pause_for_each_crash = 20ms;
constexpr int checks_in_a_timeout = 4;
/// A scheduler may need this long to read a large journal before it connects.
constexpr Duration longest_start = 10min;

}  // namespace

// The schedulers then exit side by side, and not one after another.
Schedulers::~Schedulers() {
  for (auto& [job, entry] : entries_) {
    if (entry.process) entry.process->let_go();
  }
}

std::vector<JobId> Schedulers::collect_exits(TimePoint now, Outbox& out) {
  std::vector<JobId> exited;
  for (auto& [job, entry] : entries_) {
    const auto exit = entry.process ? entry.process->poll() : std::nullopt;
    if (!exit) continue;
    entry.process.reset();
    entry.check_at = never;
    exited.push_back(job);
    if (entry.is_wanted) on_exit(entry, *exit, now, out);
  }
  return exited;
}

void Schedulers::on_exit(Entry& entry, const SchedulerProcess::Exit& exit, TimePoint now,
                         Outbox& out) {
  const auto& row = entry.row;
  std::string problem;
  if (exit.status != 0) {
    auto& crashes = entry.recent_crashes;
    // Old crashes are forgotten only once the scheduler has answered, so slow ones add up too.
    if (std::exchange(entry.has_answered, false))
      std::erase_if(crashes, [&](TimePoint time) { return now - time > crash_span; });
    entry.start_at = now + std::ssize(crashes) * pause_for_each_crash;
    crashes.push_back(now);
    if (crashes.size() <= most_crashes) {
      out.notice(
          fmt::format("the scheduler of the child {} ended with status {}; starting it again",
                      row.name, exit.status));
      return;
    }
    problem = fmt::format("the child's scheduler ends again and again, with status {}: {}",
                          exit.status, printable(exit.last_words));
    out.notice(row.name + ": " + problem);
  }
  entry.has_ended_for_good = true;
  out.send(Role::queue, ChildExited{row.id(), row.life, std::move(problem)});
}

bool Schedulers::is_queue_taken(const ChildRow& row) const {
  if (row.run != 0) return false;
  return std::ranges::any_of(entries_, [&](const auto& pair) {
    const auto& entry = pair.second;
    const auto& other = entry.row;
    // The name of a child whose job has left the queue's memory may not be known.
    const bool may_share_queue =
        other.job != row.job && other.run == 0 && (other.name == row.name || other.name.empty());
    if (!may_share_queue || (!other.has_ended && entry.is_wanted)) return false;
    // Children that have all ended take turns, the earlier one first.
    return !row.has_ended || entry.process || other.job < row.job;
  });
}

void Schedulers::start(Entry& entry, TimePoint now, Outbox& out) {
  try {
    entry.process = start_(entry.row);
    entry.expect_within(longest_start, now);
  } catch (const std::exception& error) {
    on_exit(entry, {1, error.what()}, now, out);
  }
}

void Schedulers::match(const std::map<JobId, ChildRow>& rows, TimePoint now, Outbox& out) {
  for (auto& [job, entry] : entries_) {
    const auto row = rows.find(job);
    if (row != rows.end() && row->second.life == entry.row.life) continue;
    if (std::exchange(entry.is_wanted, false) && entry.process) entry.process->let_go();
  }
  std::erase_if(entries_,
                [](const auto& entry) { return !entry.second.is_wanted && !entry.second.process; });
  for (const auto& [job, row] : rows) {
    if (row.life == 0) continue;
    auto& entry = entries_.try_emplace(job, Entry{.row = row}).first->second;
    if (!entry.is_wanted) continue;
    if (row.nesting) entry.row = row;
    entry.row.has_ended = row.has_ended;
  }
  for (auto& [job, entry] : entries_) {
    if (entry.process || entry.has_ended_for_good || now < entry.start_at) continue;
    entry.start_at = {};
    if (!is_queue_taken(entry.row)) start(entry, now, out);
  }
}

void Schedulers::Entry::expect_within(Duration timeout, TimePoint now) {
  // The first check is left out, which halves what a child that always answers costs.
  unanswered_checks = 1;
  check_interval = timeout == endless ? endless : timeout / checks_in_a_timeout;
  check_at = after(after(now, check_interval), check_interval);
}

void Schedulers::on_connected(JobId child, TimePoint now) {
  if (has_process(child)) entries_.at(child).expect_within(Settings{}.worker_timeout(), now);
}

void Schedulers::on_answered(JobId child, Duration timeout, TimePoint now) {
  if (!has_process(child)) return;
  auto& entry = entries_.at(child);
  entry.has_answered = true;
  entry.expect_within(timeout, now);
}

std::vector<JobId> Schedulers::watch(TimePoint now, Outbox& out) {
  std::vector<JobId> due;
  for (auto& [job, entry] : entries_) {
    if (now < entry.check_at) continue;
    entry.check_at = now + entry.check_interval;
    if (entry.unanswered_checks++ < checks_in_a_timeout) {
      due.push_back(job);
      continue;
    }
    out.notice(fmt::format("the scheduler of the child {} has been silent for {}; killing it",
                           entry.row.name,
                           duration_text(checks_in_a_timeout * entry.check_interval)));
    entry.process->kill();
  }
  return due;
}

TimePoint Schedulers::next_deadline() const {
  auto deadline = never;
  for (const auto& [job, entry] : entries_) {
    deadline = std::min(deadline, entry.check_at);
    if (!entry.process && !entry.has_ended_for_good && entry.start_at != TimePoint{})
      deadline = std::min(deadline, entry.start_at);
  }
  return deadline;
}

bool Schedulers::is_wanted(const ChildRow& row) const {
  return has_process(row.job) && entries_.at(row.job).row.life == row.life;
}

bool Schedulers::has_process(JobId child) const {
  const auto found = entries_.find(child);
  return found != entries_.end() && found->second.process != nullptr;
}

}  // namespace rota::actors
