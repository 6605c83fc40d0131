// This fixture holds the lower parts of the resource actor, for the tests of those above them.
#pragma once

#include "core/resource/attempts.hpp"
#include "tests/support/matchers.hpp"

namespace rota::resource {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr WorkerId w1{1};
inline constexpr WorkerId w2{2};
inline constexpr WorkerId w3{3};
inline constexpr JobId the_job{7};

inline Resources cpus(std::int64_t count) { return {.cpus_milli = count * whole}; }

inline WorkerInfo worker_with(WorkerId id, const Resources& capacity) {
  const auto name = "w" + std::to_string(raw(id));
  return {
      .id = id, .name = name, .capacity = capacity, .can_pin = true, .labels = {{"name", name}}};
}

/// Returns an attempt of `the_job`, whose task's position is its id.
inline Attempt attempt_on(std::uint32_t id, const std::vector<WorkerId>& workers,
                          const Resources& each = cpus(1)) {
  Attempt attempt{.id = AttemptId{id},
                  .task = {.job = the_job, .position = id},
                  .request = {.each = each, .nodes = static_cast<std::uint32_t>(workers.size())}};
  for (const auto worker : workers) attempt.parts.push_back({.worker = worker});
  return attempt;
}

/// Returns the program of an array of 100 tasks.
inline Program program_with(JobOptions options = {}) {
  options.indices.append(1, 1, 100);
  return {.command = join_words({"/bin/job"}), .options = share(std::move(options))};
}

/// Removes the messages of one kind from the outbox, and returns them.
template <class Kind>
std::vector<Kind> take_sent(Outbox& out) {
  std::vector<Kind> found;
  std::erase_if(out.envelopes(), [&](Envelope& envelope) {
    const auto* message = std::get_if<Kind>(&envelope.message);
    if (message != nullptr) found.push_back(*message);
    return message != nullptr;
  });
  return found;
}

/// Sends the policy's batch, and returns its events of one kind.
template <class Event>
std::vector<Event> take_events(News& news) {
  Outbox out{{Role::resource}};
  news.send_changes(0, {}, out);
  std::vector<Event> found;
  for (const auto& changes : take_sent<Changes>(out)) {
    for (const auto& event : changes.events) {
      if (const auto* wanted = std::get_if<Event>(&event)) found.push_back(*wanted);
    }
  }
  return found;
}

class ResourceParts : public testing::Test {
 protected:
  void TearDown() override {
    sessions.check_invariants();
    allocations.check_invariants();
    workers.check_invariants();
    attempts.check_invariants();
  }

  /// Adds a worker that is open, and drops the news and the orders that this brings.
  void add_worker(const WorkerInfo& info) {
    workers.add(info, now);
    allocations.add_worker(info, info.capacity, now);
    sessions.on_hello(info.id, 1, now, out);
    workers.on_session_opened(info.id);
    workers.admit(info.id);
    drop_news();
  }
  void add_worker(WorkerId id, const Resources& capacity) { add_worker(worker_with(id, capacity)); }

  /// Makes tasks 0 to 9 of `the_job` ready.
  void offer(const JobOptions& options = {}, Serial serial = 1) {
    Offer::Job offered{.id = the_job, .program = program_with(options), .tasks = {0, 10}};
    ready.set_latest_serial(serial);
    attempts.on_offer(offered, serial);
  }

  Allocation& start(Attempt attempt, const JobOptions& options = {}) {
    auto& allocation = allocations.add(std::move(attempt), Allocation::Phase::awaiting_permit);
    attempts.start(allocation, program_with(options), now);
    return allocation;
  }

  std::int64_t free_cpus(WorkerId worker) const {
    return allocations.room_on(worker).free().cpus_milli / whole;
  }
  Orders& orders(WorkerId worker) { return sessions.orders_for(worker); }
  Progress take_progress() {
    news.send_progress(out);
    auto sent = take_sent<Progress>(out);
    return sent.empty() ? Progress{} : sent.back();
  }
  void drop_news() {
    news.send_changes(0, now, out);
    news.send_progress(out);
    sessions.send_orders(out);
    out.envelopes().clear();
  }

  TimePoint now{1000h};
  Outbox out{{Role::resource}};
  News news;
  ReadyTasks ready;
  Sessions sessions;
  Allocations allocations;
  WorkerHealth health;
  Barriers barriers;
  Workers workers{sessions, health, news};
  Resizer resizer{sessions, workers, allocations, news};
  Attempts attempts{ready, sessions, workers, allocations, resizer, health, barriers, news};
};

}  // namespace rota::resource
