#include "actors/journal/output_requests.hpp"

#include "actors/answering.hpp"
#include "actors/journal/output_reader.hpp"

namespace rota::actors {

void OutputRequests::add(const Caller& caller, ReadOutput request, TimePoint now) {
  constexpr Duration longest_wait = std::chrono::seconds{5};
  const auto job = request.job.job;
  if (request.owner) {
    output_.set_owner(job, caller.client);
    output_.on_read(job, request.from);
  }
  const auto deadline = request.follow ? now + longest_wait : now;
  waiting_.emplace(job, Waiting{caller, std::move(request), deadline});
}

void OutputRequests::on_job_changed(JobId job) {
  const auto [first, past] = waiting_.equal_range(job);
  for (auto entry = first; entry != past; ++entry) entry->second.may_have_news = true;
}

void OutputRequests::on_client_gone(const Address& client) {
  output_.on_client_gone(client);
  std::erase_if(waiting_, [&](const auto& entry) { return entry.second.caller.client == client; });
}

TimePoint OutputRequests::answer(TimePoint now, Outbox& out) {
  auto soonest = never;
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    if (answer_one(entry->second, now, out)) {
      entry = waiting_.erase(entry);
    } else {
      soonest = std::min(soonest, entry->second.deadline);
      ++entry;
    }
  }
  return soonest;
}

bool OutputRequests::answer_one(Waiting& waiting, TimePoint now, Outbox& out) {
  if (!std::exchange(waiting.may_have_news, false) && now < waiting.deadline) return false;
  bool keeps_waiting = false;
  try_to_answer(waiting.caller, out, [&] {
    auto page = read_output(store_, output_, waiting.request);
    const bool has_news =
        page.next != waiting.request.from || page.tasks.unfinished() != waiting.request.unfinished;
    keeps_waiting = !has_news && now < waiting.deadline;
    if (!keeps_waiting) out.reply(waiting.caller, std::move(page));
  });
  return !keeps_waiting;
}

}  // namespace rota::actors
