#include "actors/journal/listing_filter.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "actors/journal/schema.hpp"

namespace rota::actors {

ListingFilter::ListingFilter(Store& store, const ListTasks& request)
    : store_(store), request_(request) {
  for (const auto state : all_states) {
    if (!request.states.empty() && std::ranges::count(request.states, state) == 0) continue;
    wanted_states_.at(raw(state)) = true;
    if (!has_ended(state)) wants_unfinished_ = true;
    if (state > State::completed) bad_states_.push_back(state);
  }
}

bool ListingFilter::wants(const Store::JobRow& job) const {
  const auto has_wanted = [&](State state) { return wants(state) && job.counts[state] > 0; };
  const auto& options = *job.options;
  const auto& patterns = request_.name_patterns;
  const auto matches_name = [&](const std::string& pattern) {
    return pattern == job.name || fnmatch(pattern.c_str(), job.name.c_str(), 0) == 0;
  };
  // A job of the first release has no group, and may be anybody's.
  const auto& submitter = options.submitter.empty() ? options.group : options.submitter;
  return (request_.portions || !options.origin) && job.submitted >= request_.submitted_since &&
         (patterns.empty() || std::ranges::any_of(patterns, matches_name)) &&
         (request_.groups.empty() || std::ranges::count(request_.groups, options.group) > 0) &&
         (request_.submitter.empty() || submitter.empty() || submitter == request_.submitter) &&
         std::ranges::any_of(all_states, has_wanted) &&
         (request_.names.empty() || std::ranges::count(request_.names, job.name) > 0);
}

template <class... Values>
JobId ListingFilter::first_job(const char* sql, const Values&... values) {
  auto rows = store_.database().query(sql, values...);
  return rows.next() ? rows.template get<JobId>(0) : past_all;
}

JobId ListingFilter::next_unfinished(JobId from) {
  if (!wants_unfinished_) return past_all;
  return first_job(
      "SELECT id FROM jobs INDEXED BY unfinished_jobs WHERE unfinished AND id >= ? ORDER BY id",
      from);
}

JobId ListingFilter::next_with_state(JobId from) {
  if (wants(State::completed)) return from;
  auto next = next_unfinished(from);
  for (const auto state : bad_states_) {
    next = std::min(next, first_job("SELECT job FROM ends WHERE " ENDED_BADLY
                                    " AND state = ? AND job >= ? ORDER BY job",
                                    state, from));
  }
  return next;
}

JobId ListingFilter::next_with_name(JobId from) {
  auto next = request_.names.empty() ? from : past_all;
  for (const auto& name : request_.names) {
    next = std::min(
        next, first_job("SELECT id FROM jobs WHERE name = ? AND id >= ? ORDER BY id", name, from));
  }
  return next;
}

std::optional<Store::JobRow> ListingFilter::next_job(JobId from) {
  const bool only_unfinished = bad_states_.empty() && !wants(State::completed);
  if (!only_unfinished) from = std::max(from, next_with_state(from));
  return store_.next_job(std::max(from, next_with_name(from)), only_unfinished);
}

JobId ListingFilter::skip_old_jobs(JobId from) {
  constexpr int most_days = 400;
  // A job cannot have ended before it was submitted.
  const auto since = std::max(request_.since, request_.submitted_since);
  if (since == WallTime{}) return from;
  auto next = next_unfinished(from);
  auto day = std::chrono::floor<std::chrono::days>(since).time_since_epoch().count();
  for (int searches = 0; next > from; ++day) {
    if (++searches > most_days) return from;
    auto rows = store_.database().query(
        "SELECT " DAY_OF_END " FROM ends WHERE " DAY_OF_END " >= ? ORDER BY 1", day);
    if (!rows.next()) break;
    day = std::max(day, rows.get<decltype(day)>(0));
    next = std::min(
        next, first_job("SELECT job FROM ends WHERE " DAY_OF_END " = ? AND job >= ? ORDER BY job",
                        day, from));
  }
  return std::max(from, next);
}

Position ListingFilter::next_task(const Store::JobRow& job, Position from) {
  const auto has_wanted = [&](State state) {
    return state <= State::completed && wants(state) && job.counts[state] > 0;
  };
  if (std::ranges::any_of(all_states, has_wanted)) return from;
  const auto here = store_.ends(job.id, {from, from + 1});
  if (!here.empty() && wants(here.front().state)) return from;
  Position next = max_tasks_per_job;
  for (const auto state : bad_states_) {
    auto rows = store_.database().query("SELECT first FROM ends WHERE " ENDED_BADLY
                                        " AND state = ? AND job = ? AND first >= ? ORDER BY first",
                                        state, job.id, from);
    if (rows.next()) next = std::min(next, rows.get<Position>(0));
  }
  return std::max(from, next);
}

}  // namespace rota::actors
