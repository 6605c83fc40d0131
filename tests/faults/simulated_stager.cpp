#include "tests/faults/simulated_stager.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;
using DiskEventKind = faults::DiskEvent::Kind;

std::int64_t size_of_input(const std::string& path) {
  constexpr std::array<std::int64_t, 7> sizes_mib{0, 1, 20, 60, 120, 200, 320};
  return sizes_mib.at(key_of_input(path) % sizes_mib.size()) << 20U;
}

std::int64_t total_bytes(const std::vector<FileEntry>& files) {
  std::int64_t bytes = 0;
  for (const auto& file : files) bytes += file.bytes;
  return bytes;
}

}  // namespace

void SimulatedStager::add(AttemptId attempt, const Spawn& spawn, TimePoint now) {
  if (log_.declared_bytes == 0) {
    // A child's worker has no disk in its slice, so it gets the smallest.
    log_.declared_bytes = std::max(spawn.sandbox->worker_disk_bytes, smallest_disk_bytes);
    log_.real_bytes = log_.declared_bytes * dice_.among({1, 100});
  }
  auto& task = tasks_.emplace_back(Task{.attempt = attempt, .spawn = spawn});
  for (const auto& input : spawn.sandbox->inputs) {
    task.inputs.push_back({.bytes = size_of_input(input.path), .digest = input.path});
    paths_[key_of_input(input.path)] = input.path;
  }
  join_line(task, now);
}

std::list<SimulatedStager::Task>::iterator SimulatedStager::find(AttemptId attempt) {
  return std::ranges::find(tasks_, attempt, &Task::attempt);
}

void SimulatedStager::set_limit(AttemptId attempt, Duration limit) {
  if (const auto task = find(attempt); task != tasks_.end()) task->spawn.request.limit = limit;
}

bool SimulatedStager::cancel(AttemptId attempt) {
  const auto task = find(attempt);
  if (task == tasks_.end() || task->phase == Phase::started) return false;
  remove_sandbox(attempt);
  return true;
}

void SimulatedStager::join_line(Task& task, TimePoint now) {
  const auto& sandbox = *task.spawn.sandbox;
  worker::DiskBudget::Needs needs{.granted_bytes = task.spawn.request.each.disk_bytes,
                                  .known_bytes = sandbox.known_disk_bytes,
                                  .has_other_ranks = sandbox.has_other_ranks,
                                  .worker_disk_bytes = log_.declared_bytes,
                                  .worker_cpus = sandbox.worker_cpus};
  for (const auto& input : task.inputs) needs.inputs.push_back(&input);
  task.id = budget_.join_line(std::move(needs));
  task.phase = Phase::waiting;
  task.joined_line = task.due = now;
}

SimulatedStager::Decided SimulatedStager::advance(TimePoint now) {
  Decided decided;
  // One task's step can unblock any other, so the rounds go on until no task moves.
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (auto& task : tasks_) {
      if (!step(task, now)) continue;
      has_moved = true;
      if (task.phase == Phase::started) decided.emplace_back(task.attempt, task.spawn);
      if (task.phase == Phase::handed_back) decided.emplace_back(task.attempt, std::nullopt);
    }
  }
  std::erase_if(tasks_, [](const Task& task) { return task.phase == Phase::handed_back; });
  return decided;
}

bool SimulatedStager::step(Task& task, TimePoint now) {
  if (task.phase == Phase::waiting) return try_to_reserve(task, now);
  if (now < task.due) return false;
  if (task.phase == Phase::copying) return finish_copying(task, now);
  finish_fetching(task, now);
  return true;
}

TimePoint SimulatedStager::next_step() const {
  auto next = never;
  for (const auto& task : tasks_) next = std::min(next, task.due);
  return next;
}

bool SimulatedStager::try_to_reserve(Task& task, TimePoint now) {
  using Verdict = worker::DiskBudget::Verdict;
  const auto verdict = budget_.may_try(task.id)
                           ? budget_.try_reserve(task.id, free_bytes(), now - task.joined_line)
                           : Verdict::wait;
  ROTA_ASSERT(verdict != Verdict::too_large);
  if (verdict == Verdict::wait) {
    task.due = now + 250ms;
    return false;
  }
  if (verdict == Verdict::crowded) {
    log_.events.push_back({.kind = DiskEventKind::handed_back, .sandbox = raw(task.id)});
    release(task);
    task.phase = Phase::handed_back;
    task.due = never;
    return true;
  }
  const bool bypasses = budget_.bypasses_cache(task.id);
  task.bytes_on_disk = total_bytes(task.inputs);
  auto& reserved = log_.events.emplace_back(
      faults::DiskEvent{.kind = bypasses ? DiskEventKind::bypassed : DiskEventKind::reserved,
                        .sandbox = raw(task.id),
                        .bytes = task.bytes_on_disk,
                        .granted_bytes = task.spawn.request.each.disk_bytes,
                        .known_bytes = task.spawn.sandbox->known_disk_bytes,
                        .has_other_ranks = task.spawn.sandbox->has_other_ranks});
  if (!bypasses) {
    for (const auto& input : task.inputs) reserved.files.insert(input.digest);
    for (const auto& input : task.inputs) {
      if (!budget_.begin_fetch(task.id, input.digest)) continue;
      task.fetching.push_back(input.digest);
      cached_[input.digest] = input.bytes;
      log_.events.push_back(
          {.kind = DiskEventKind::stored, .file = input.digest, .bytes = input.bytes});
    }
  }
  settle();
  task.phase = Phase::fetching;
  task.due = after_a_transfer(now);
  return true;
}

void SimulatedStager::finish_fetching(Task& task, TimePoint now) {
  for (const auto& digest : std::exchange(task.fetching, {})) {
    if (dice_.one_in(20)) {
      begin_again(task, now);
      return;
    }
    budget_.on_fetched(task.id, digest);
  }
  if (dice_.one_in(60)) {
    budget_.clear_cache();
    settle();
  }
  task.phase = Phase::copying;
  task.due = after_a_transfer(now);
}

bool SimulatedStager::finish_copying(Task& task, TimePoint now) {
  using FileState = worker::CacheIndex::File::State;
  if (!budget_.bypasses_cache(task.id)) {
    for (const auto& input : task.inputs) {
      const auto state = budget_.state_of(task.id, input.digest);
      if (state == FileState::fetching) {
        task.due = now + 10ms;
        return false;
      }
      if (state == FileState::whole && !dice_.one_in(50)) continue;
      if (state == FileState::whole) {
        budget_.on_damaged(task.id, input.digest);
        apply_changes();
      }
      begin_again(task, now);
      return true;
    }
    for (const auto& input : task.inputs) {
      if (input.bytes > 0)
        budget_.announce(task.id, input.digest, key_of_input(input.digest), input.bytes);
    }
  }
  budget_.on_copied(task.id);
  log_.events.push_back({.kind = DiskEventKind::copied, .sandbox = raw(task.id)});
  settle();
  task.phase = Phase::started;
  task.due = never;
  return true;
}

void SimulatedStager::on_vacated(AttemptId attempt) {
  const auto task = find(attempt);
  ROTA_ASSERT(task != tasks_.end());
  task->bytes_on_disk += std::int64_t{dice_.among({0, 1, 100})} << 20U;
  budget_.on_vacated(task->id, task->bytes_on_disk);
  log_.events.push_back(
      {.kind = DiskEventKind::vacated, .sandbox = raw(task->id), .bytes = task->bytes_on_disk});
}

void SimulatedStager::remove_sandbox(AttemptId attempt) {
  const auto task = find(attempt);
  ROTA_ASSERT(task != tasks_.end());
  release(*task);
  tasks_.erase(task);
}

void SimulatedStager::begin_again(Task& task, TimePoint now) {
  release(task);
  join_line(task, now);
}

void SimulatedStager::release(Task& task) {
  budget_.release(task.id);
  if (task.phase == Phase::waiting) return;
  task.bytes_on_disk = 0;
  log_.events.push_back({.kind = DiskEventKind::removed, .sandbox = raw(task.id)});
  settle();
}

void SimulatedStager::apply_changes() {
  auto changes = budget_.take_changes();
  const auto remove = [this](DiskEventKind kind, const std::vector<std::string>& digests) {
    for (const auto& digest : digests) {
      cached_.erase(digest);
      log_.events.push_back({.kind = kind, .file = digest});
    }
  };
  remove(DiskEventKind::discarded, changes.discarded);
  remove(DiskEventKind::evicted, changes.evicted);
  for (auto& news : changes.news) {
    told_.bytes = news.bytes;
    for (const auto& [key, bytes] : news.inputs) {
      if (bytes > 0) {
        told_.files.insert(existing(paths_, key));
      } else {
        told_.files.erase(existing(paths_, key));
      }
    }
    news_.push_back(std::move(news));
  }
}

void SimulatedStager::settle() {
  apply_changes();
  log_.events.push_back(told_);
}

std::int64_t SimulatedStager::free_bytes() const {
  auto free = log_.real_bytes;
  for (const auto& [digest, bytes] : cached_) free -= bytes;
  for (const auto& task : tasks_) free -= task.bytes_on_disk;
  return std::max<std::int64_t>(free, 0);
}

TimePoint SimulatedStager::after_a_transfer(TimePoint now) {
  return now + 1ms * dice_.from(0, dice_.among({5, 200}));
}

}  // namespace rota::test
