#include "core/resource/ready_tasks.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

Request without_limit(Request request) {
  request.limit = endless;
  return request;
}

}  // namespace

void ReadyJob::add(Offer::Job& offered, Serial serial) {
  if (offered.program) {
    program_ = std::move(*offered.program);
    facts_ = std::move(offered.facts);
    last_change_ = serial;
  }
  ROTA_ASSERT(program_.options != nullptr);
  tasks_ += offered.tasks;
  for (const auto& [position, number] : offered.numbers) attempt_numbers_[position] = number;
}

void ReadyJob::put_back(Position position, std::uint32_t attempt_number) {
  tasks_.insert(position);
  if (attempt_number > 1) attempt_numbers_[position] = attempt_number;
}

Program ReadyJob::program_of(Position position) const {
  auto program = program_;
  program.options = options_of_task(program.options, position);
  if (program.table) program.table = share(program.table->row(position));
  if (program.arguments && program.arguments->size() > 1) {
    PayloadList own;
    own.add_from(*program.arguments, position);
    program.arguments = share(std::move(own));
  }
  return program;
}

std::vector<TasksOfOneSize> ReadyJob::tasks_by_size() const {
  return split_by_size(tasks_, options().request, options().amendments.get());
}

std::string ReadyJob::program_name() const {
  const auto& command = program_.command;
  const auto first_word = command.substr(0, command.find('\0'));
  return usual_category(first_word.substr(first_word.rfind('/') + 1), command);
}

bool ReadyJob::has_completed_on(WorkerId worker, TimePoint since) const {
  return std::ranges::any_of(completions_, [&](const Completion& completion) {
    return completion.worker == worker && completion.time >= since;
  });
}

ReadyJob* ReadyTasks::add(Offer::Job& offered, Serial serial) {
  auto* job = offered.program ? &jobs_[offered.id] : find(offered.id);
  if (job == nullptr) return nullptr;
  job->add(offered, serial);
  note_waiting(offered.id);
  return job;
}

void ReadyTasks::retire(JobId job) {
  const auto node = jobs_.extract(job);
  if (!node || !index_) return;
  const auto& options = node.mapped().options();
  const WaitingIndex::Key key{-std::int64_t{options.priority}, job};
  for (const auto& size :
       split_by_size({0, options.indices.tasks()}, options.request, options.amendments.get())) {
    index_->remove(key, size.request);
    if (index_without_limits_) index_without_limits_->remove(key, without_limit(size.request));
  }
}

void ReadyTasks::note_waiting(JobId id) {
  if (!index_ || is_lease_request(id)) return;
  const auto& job = existing(jobs_, id);
  const WaitingIndex::Key key{-std::int64_t{job.options().priority}, id};
  job.for_each_size([&](const Request& request, std::uint32_t /*count*/) {
    index_->add(key, request);
    if (index_without_limits_) index_without_limits_->add(key, without_limit(request));
  });
}

std::vector<WaitingTasks> ReadyTasks::first_waiting(std::size_t most_groups) {
  if (!index_) {
    index_.emplace();
    for (const auto& [id, job] : jobs_) note_waiting(id);
  }
  return index_->first_groups(most_groups, [&](const auto& key, const Request& request) {
    const auto* job = find(key.job);
    std::int64_t waiting = 0;
    if (job == nullptr || job->options().priority != -key.negated_priority) return waiting;
    job->for_each_size([&](const Request& own, std::uint32_t count) {
      if (own == request) waiting += count;
    });
    return waiting;
  });
}

std::vector<WaitingTasks> ReadyTasks::first_waiting_of_each_size(std::size_t most_groups) {
  auto first = first_waiting(most_groups);
  if (!index_without_limits_) {
    if (first.size() < most_groups) return first;
    index_without_limits_.emplace();
    for (const auto& [id, job] : jobs_) note_waiting(id);
  }
  std::map<Request, Duration> first_limits;
  auto sizes =
      index_without_limits_->first_groups(most_groups, [&](const auto& key, const Request& size) {
        const auto* job = find(key.job);
        std::int64_t waiting = 0;
        if (job == nullptr || job->options().priority != -key.negated_priority) return waiting;
        job->for_each_size([&](const Request& own, std::uint32_t count) {
          if (count == 0 || without_limit(own) != size) return;
          first_limits.try_emplace(size, own.limit);
          waiting += count;
        });
        return waiting;
      });
  std::map<Request, std::int64_t> listed;
  for (const auto& [request, count] : first) listed[without_limit(request)] += count;
  for (auto& [request, count] : sizes) {
    count -= listed[request];
    request.limit = existing(first_limits, request);
    if (count > 0) first.push_back({std::move(request), count});
  }
  return first;
}

void ReadyTasks::withdraw(const Withdraw& withdraw) {
  latest_serial_ = withdraw.serial;
  for (const auto& [id, tasks] : withdraw.tasks) {
    if (auto* job = find(id)) job->withdraw(tasks);
  }
}

std::string ReadyTasks::program_name_of(JobId job) const {
  const auto* found = find(job);
  return found == nullptr ? std::string{} : found->program_name();
}

Demand ReadyTasks::demand() const {
  constexpr std::size_t most_jobs = 100'000;
  std::map<Request, std::int64_t> tasks_by_request;
  std::size_t jobs_counted = 0;
  for (const auto& [id, job] : jobs_) {
    if (job.tasks().empty() || is_lease_request(id)) continue;
    if (++jobs_counted > most_jobs) break;
    const auto most = job.options().max_running;
    job.for_each_size([&](const Request& request, std::uint32_t ready) {
      if (ready > 0) tasks_by_request[request] += most > 0 ? std::min(ready, most) : ready;
    });
  }
  return {.groups = {tasks_by_request.begin(), tasks_by_request.end()}};
}

void ReadyTasks::check_invariants() const {
  for (const auto& [id, job] : jobs_) {
    ROTA_ASSERT(job.last_change() <= latest_serial_);
    ROTA_ASSERT(job.tasks().empty() ||
                job.tasks().ranges().back().end <= job.options().indices.tasks());
  }
}

}  // namespace rota::resource
