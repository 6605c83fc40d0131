// What the queue does for jobs that are instances.
#include <fmt/core.h>

#include "core/model/text.hpp"
#include "core/queue/queue.hpp"

namespace rota::queue {

TimePoint Queue::tend_children(Outbox& out) {
  auto wake = never;
  std::erase_if(wards_, [&](const auto& entry) {
    const auto& ward = entry.second;
    if (ward.attempt || ward.loans > 0 || ward.collected_in > durable_) return false;
    if (auto* job = jobs_.find(entry.first)) jobs_.stir(*job);
    return true;
  });
  for (auto& [child, ward] : wards_) {
    if (!ward.attempt) continue;
    wake = std::min(wake, advance_size(ward, out));
    // One with a command ends by itself, like any task.
    if (stopping_ == StopMode::drain && !jobs_.find(child)->options().child->has_command &&
        !std::exchange(ward.asked_to_drain, true))
      ask(ward, Stop{.mode = StopMode::drain, .stays = true});
  }
  announce_children(out);
  wake = std::min(wake, lend(out));
  for (auto& [child, ward] : wards_) collect(ward);
  return std::min({wake, send_parked_replies(), errands_.send(now_, out)});
}

void Queue::announce_children(Outbox& out) {
  std::vector<ChildRow> rows;
  for (const auto id : jobs_.children()) {
    const auto& job = *jobs_.find(id);
    if (job.is_finished()) continue;
    const auto& child = *job.options().child;
    auto& row =
        rows.emplace_back(ChildRow{id, child.name, child.choice.preset, job.options().request,
                                   jobs_.history({id, 0}).attempts + 1, !job.running.empty()});
    if (const auto ward = wards_.find(id); ward != wards_.end() && ward->second.attempt) {
      row.held = running_.at(*ward->second.attempt).row.request;
      row.sizing = ward->second.sizing;
    }
  }
  if (announced_children_ == rows) return;
  announced_children_ = rows;
  out.send(Role::child_router, Children{std::move(rows)});
  must_lend_ = true;
}

bool Queue::fits_slice(const Request& request) const {
  const auto room = site_.slice->each.overcommitted(settings_.mem_overcommit_milli());
  return Request{room, site_.slice->nodes}.holds(request);
}

std::string Queue::check_size(const Request& request) const {
  if (!site_.slice || fits_slice(request)) return {};
  return fmt::format("a job needs {}, but {} has only what its own job asked for: {}",
                     request_text(request), site_.path, request_text(*site_.slice));
}

std::string Queue::check_nesting(const JobOptions& options) {
  if (auto problem = check_size(options.request); !problem.empty()) return problem;
  if (options.spread && options.request.rules->has_ties()) return "the submission is malformed";
  if (!options.child) return {};
  if (!Nesting::is_name(options.child->name) || options.indices.is_array() || options.spread)
    return "the submission is malformed";
  for (const auto id : jobs_.children()) {
    const auto& other = *jobs_.find(id);
    if (!other.is_finished() && other.options().child->name == options.child->name)
      return fmt::format("job {} is already the child {}: choose another --name", raw(id),
                         options.child->name);
  }
  return {};
}

void Queue::on_child_started(const Running& attempt, bool recovered) {
  // What an earlier epoch has told it is not known.
  wards_[attempt.task.job] = {.id = {attempt.task.job, attempt.row.number},
                              .attempt = attempt.row.id,
                              .caught_up = !recovered,
                              .must_review_shape = recovered};
}

void Queue::on_child_ended(JobId child) {
  errands_.drop([&](const auto& errand) { return errand.message.child.job == child; });
  auto& ward = wards_.at(child);
  ward.attempt.reset();
  ward.collecting = false;
  must_lend_ = true;
}

void Queue::on_reached(const ChildId& child) {
  const auto found = wards_.find(child.job);
  if (found == wards_.end() || found->second.id != child) return;
  found->second.reached = must_lend_ = true;
  errands_.hurry(child);
}

void Queue::ask(const Ward& ward, ToChild::Request request, AttemptId portion) {
  errands_.add(take_numbers(), {ward.id, std::move(request), !ward.attempt}, portion);
}

void Queue::on_from_child(std::uint64_t number, FromChild& answer, Outbox& out) {
  const auto errand = errands_.take(number, answer);
  const auto found = wards_.find(answer.child.job);
  if (!errand || found == wards_.end()) return;
  auto& ward = found->second;
  handle(
      answer.reply, [&](Collected& page) { on_collected(ward, page, out); },
      [&](const Submitted& reply) { on_accepted(errand->portion, reply.first); },
      [&](const Done& done) {
        if (errand->is_a<Stop>()) on_child_drained(ward, out);
        if (!errand->is_a<SetSlices>()) return;
        constexpr Duration poll_interval = std::chrono::milliseconds{100};
        const bool awaits_workers = !done.warnings.empty();
        ward.sizing = done.tasks > 0   ? Sizing::draining
                      : awaits_workers ? Sizing::changing
                                       : Sizing::steady;
        ward.ask_again = ward.sizing == Sizing::steady ? never : now_ + poll_interval;
        ward.next_regrant = {};
      });
}

std::uint64_t Queue::take_numbers(std::uint64_t count) {
  return std::exchange(last_number_, last_number_ + count) + 1;
}

std::string Queue::path_of(JobId child) {
  const auto* job = jobs_.find(child);
  return path_below(site_.path,
                    job != nullptr ? job->options().child->name : std::to_string(raw(child)));
}

}  // namespace rota::queue
