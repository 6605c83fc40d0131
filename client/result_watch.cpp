#include "client/result_watch.hpp"

#include <algorithm>

#include "client/listing.hpp"
#include "client/waiting.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

/// Each request makes the journal commit. So the more calls are watched, the longer their results
/// may gather between two requests.
constexpr Duration pause_for_each_call = std::chrono::microseconds{10};
constexpr Duration longest_pause = std::chrono::milliseconds{20};
constexpr Duration shortest_pause = std::chrono::milliseconds{1};

}  // namespace

ResultWatch::Ranges::iterator ResultWatch::isolate(JobId job) {
  const auto later = ranges_.upper_bound(job);
  if (later == ranges_.begin() || std::prev(later)->second.last < job)
    return ranges_.emplace_hint(later, job, CallRange{job, job, {}});
  auto& range = std::prev(later)->second;
  if (job < range.last) {
    const JobId next{raw(job) + 1};
    ranges_.emplace(next, CallRange{next, std::exchange(range.last, job), range.tasks});
  }
  if (range.first < job) range.last = JobId{raw(job) - 1};
  return ranges_.try_emplace(job, CallRange{job, job, range.tasks}).first;
}

void ResultWatch::add(JobId job, const TaskSet& tasks) {
  const auto entry = isolate(job);
  auto& watched = entry->second.tasks;
  calls_ += (tasks - watched).size();
  watched += tasks;
  has_new_calls_ = true;
  if (entry == ranges_.begin() || watched != TaskSet::of(0)) return;
  if (auto& before = std::prev(entry)->second;
      raw(before.last) + 1 == raw(job) && before.tasks == watched) {
    before.last = job;
    ranges_.erase(entry);
  }
}

void ResultWatch::ask() {
  AwaitResults request;
  request.calls.reserve(ranges_.size());
  for (const auto& [first, range] : ranges_) request.calls.push_back(range);
  client_.send(std::move(request));
  is_asking_ = true;
  has_new_calls_ = false;
}

std::vector<CallResult> ResultWatch::collect(int wake) {
  std::array<pollfd, 1> woken{{{wake, POLLIN}}};
  if (ranges_.empty()) {
    // It does not matter meanwhile whether the instance is there.
    poll(woken.data(), woken.size(), -1);
    return {};
  }
  for (;;) {
    // An answer that has arrived already would be lost if the request were replaced.
    auto reply = is_asking_ && has_new_calls_ ? client_.wait({}, Duration{}) : std::nullopt;
    if (!reply) {
      const auto pause = next_ask_ - os::steady_now();
      const bool wants_to_ask = !is_asking_ || has_new_calls_;
      if (wants_to_ask && pause <= Duration{}) ask();
      reply = client_.wait(woken, wants_to_ask && pause > Duration{} ? pause : endless);
    }
    if (reply) {
      is_asking_ = false;
      auto results = accept(std::get<CallResults>(std::move(*reply)));
      if (!results.empty()) return results;
    }
    if (woken[0].revents != 0) return {};
  }
}

std::vector<CallResult> ResultWatch::accept(CallResults page) {
  std::vector<Target> failed;
  for (const auto& result : page.results) {
    const auto entry = isolate(result.task.job);
    auto& tasks = entry->second.tasks;
    if (tasks.contains(result.task.position)) --calls_;
    tasks.erase(result.task.position);
    if (tasks.empty()) ranges_.erase(entry);
    const bool is_there = result.value || result.row;
    if (is_there && !result.has_completed &&
        (failed.empty() || failed.back().first != result.task.job))
      failed.push_back(whole_job(result.task.job));
  }
  if (!failed.empty()) mark_reported(client_, failed);
  const auto pause = std::min(calls_ * pause_for_each_call, longest_pause);
  next_ask_ = page.has_more || pause < shortest_pause ? TimePoint{} : os::steady_now() + pause;
  return std::move(page.results);
}

}  // namespace rota::client
