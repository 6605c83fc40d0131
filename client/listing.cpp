#include "client/listing.hpp"

#include <algorithm>
#include <span>

namespace rota::client {
namespace {

void for_each_page(Client& client, ListTasks request,
                   const std::function<void(std::vector<TaskRow>&)>& visit) {
  // The first page has all the targets checked. Each later one sends only the next few.
  constexpr std::ptrdiff_t most_targets = 500;
  const auto targets = request.targets;
  for (std::size_t skipped = 0;;) {
    auto page = client.ask(request);
    visit(page.rows);
    skipped += page.more ? page.more->target : request.targets.size();
    if (!page.more && skipped >= targets.size()) return;
    request.from = {.task = page.more ? page.more->task : TaskId{}};
    const auto rest = std::span{targets}.subspan(skipped);
    request.targets.assign(rest.begin(), rest.begin() + std::min(std::ssize(rest), most_targets));
  }
}

bool is_waiting(const TaskRow& task) {
  if (!task.folded) return task.state < State::running;
  return (*task.folded)[State::pending] + (*task.folded)[State::held] > 0;
}

/// If the journal has a single task's reason, that is all that a brief explanation would say.
bool needs_asking(const TaskRow& task, Detail detail) {
  return is_waiting(task) && (detail == Detail::full || task.folded || task.reason == Reason::none);
}

}  // namespace

void for_each_task(Client& client, const ListTasks& request, const VisitTask& visit) {
  for_each_page(client, request, [&](const std::vector<TaskRow>& tasks) {
    for (const auto& task : tasks) visit(task);
  });
}

void for_each_explained(Client& client, const ListTasks& request, Detail detail,
                        const VisitExplained& visit) {
  bool has_asked = false;
  for_each_page(client, request, [&](std::vector<TaskRow>& tasks) {
    Explain question{.brief = detail == Detail::brief, .is_continued = has_asked};
    for (const auto& task : tasks) {
      if (needs_asking(task, detail)) question.tasks.push_back(task.id);
    }
    has_asked = has_asked || !question.tasks.empty();
    auto answers = question.tasks.empty() ? Explanations{} : client.ask(std::move(question));
    std::size_t next_answer = 0;
    for (auto& task : tasks) {
      Explanation why;
      if (needs_asking(task, detail)) {
        why = std::move(answers.list.at(next_answer++));
        task.reason = why.reason;
      } else if (is_waiting(task)) {
        why.reason = task.reason;
      }
      visit(task, why);
    }
  });
}

std::optional<Duration> RunTimes::of(Client& client, const TaskRow& task) {
  if (task.folded ? task.folded->unfinished() == 0 : has_ended(task.state)) return std::nullopt;
  if (!is_offered_) is_offered_ = client.ask(GetStatus{}).expects_run_times;
  if (!*is_offered_) return std::nullopt;
  if (std::exchange(job_, task.id.job) != task.id.job) {
    const auto known = client.ask(Expect{.targets = {{job_, job_}}}).run_times;
    run_time_ = known.empty() ? std::nullopt : std::optional{known.begin()->second};
  }
  return run_time_;
}

std::vector<TaskRow> first_tasks(Client& client, ListTasks request, std::size_t count) {
  std::vector<TaskRow> tasks;
  while (tasks.size() < count) {
    request.most = static_cast<std::uint32_t>(count - tasks.size());
    auto page = client.ask(request);
    std::ranges::move(page.rows, std::back_inserter(tasks));
    if (!page.more) break;
    request.from = *page.more;
  }
  return tasks;
}

std::string WorkerHosts::host_of(Client& client, const std::string& worker) {
  if (!hosts_) {
    hosts_.emplace();
    for (const auto& row : client.ask(ListWorkers{}).rows)
      hosts_->emplace(row.info.name, row.info.host);
  }
  const auto found = hosts_->find(worker);
  return found != hosts_->end() ? found->second : worker;
}

}  // namespace rota::client
