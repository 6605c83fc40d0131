#include "top/gatherer.hpp"

#include "client/log_reader.hpp"
#include "client/log_text.hpp"
#include "client/task_rows.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/clocks.hpp"

namespace rota::top {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t most_tasks_of_open_sweep = 1000;
constexpr std::size_t most_failures_of_open_sweep = 200;

std::span<Entry> entries_on_screen(const Wish& wish, Picture& picture) {
  const auto rest = std::span{picture.entries}.subspan(
      std::min<std::size_t>(wish.first_entry, picture.entries.size()));
  return rest.first(std::min<std::size_t>(wish.most_entries, rest.size()));
}

/// The list reaches a screen further than is shown, so that the user can always scroll on.
std::uint32_t entries_to_load(const Wish& wish) {
  return std::min(wish.first_entry + 2 * wish.most_entries + 1, GetOverview::largest_count);
}

/// Shares the lines that the jobs leave free among the sweeps that run.
std::size_t tasks_for_each_sweep(const Wish& wish, const Overview& overview) {
  const auto sweeps =
      std::ranges::count_if(overview.jobs, [](const auto& job) { return !job.running.empty(); });
  const auto free_lines = std::int64_t{wish.most_entries} - std::ssize(overview.jobs);
  return static_cast<std::size_t>(
      std::max<std::int64_t>(free_lines / std::max<std::int64_t>(sweeps, 1), 1));
}

bool waits_to_start(const Entry& entry) { return client::state_of(entry.task) < State::running; }

bool lacks_expected_end(const Entry& entry, const Status& status) {
  return status.expects_run_times && entry.task.folded && !entry.expected_end &&
         client::state_of(entry.task) == State::running;
}

}  // namespace

Picture Gatherer::outline(const Wish& wish) {
  Picture picture{.at = wish.destination.at, .status = client_.ask(GetStatus{})};
  GetOverview request{.most_jobs = entries_to_load(wish), .most_tasks = wish.most_entries};
  for (const auto job : wish.opened) request.opened[job] = most_tasks_of_open_sweep;
  add_unfinished(wish, client_.ask(std::move(request)), picture);
  if (wish.chosen && wish.chosen->index) keep_chosen(*wish.chosen, picture);

  const auto shown = entries_on_screen(wish, picture);
  GetLoad wanted{.first_worker = wish.first_worker, .most_workers = wish.most_workers};
  for (const auto& entry : shown) {
    if (const auto* attempt = client::current_attempt(entry.task))
      wanted.attempts.push_back(attempt->id);
  }
  picture.load = client_.ask(std::move(wanted));
  for (auto& entry : shown) {
    const auto* attempt = client::current_attempt(entry.task);
    const auto& uses = picture.load.uses;
    if (attempt != nullptr && uses.contains(attempt->id)) entry.use = uses.at(attempt->id);
  }
  return picture;
}

void Gatherer::add_unfinished(const Wish& wish, Overview overview, Picture& picture) {
  const auto now = os::wall_now();
  sweep_ends_.observe(overview, now);
  const auto share = tasks_for_each_sweep(wish, overview);
  for (auto& job : overview.jobs) {
    picture.entries.push_back({.task = job.row, .expected_end = sweep_ends_.of(job, now)});
    const bool is_open = wish.opened.contains(job.row.id.job);
    for (std::size_t nth = 0; auto& task : job.running) {
      if (nth++ < share || is_open || task.id == wish.chosen)
        picture.entries.push_back({std::move(task)});
    }
    if (is_open) add_failed_tasks(job.row, picture);
  }
}

void Gatherer::add_failed_tasks(const TaskRow& sweep, Picture& picture) {
  if (!sweep.folded || (*sweep.folded)[State::failed] + (*sweep.folded)[State::timeout] == 0)
    return;
  const ListTasks request{.targets = {Target::of(sweep.id)},
                          .states = {State::failed, State::timeout}};
  for (auto& task : client::first_tasks(client_, request, most_failures_of_open_sweep))
    picture.entries.push_back({std::move(task)});
}

void Gatherer::complete(const Wish& wish, Picture& picture) {
  if (picture.entries.size() < entries_to_load(wish)) add_ended_jobs(wish, picture);
  if (wish.chosen) keep_chosen(*wish.chosen, picture);
  add_forecasts(entries_on_screen(wish, picture), picture.status);
  add_log(wish, picture);
}

void Gatherer::add_ended_jobs(const Wish& wish, Picture& picture) {
  const auto& tasks = picture.status.tasks;
  if (tasks.total() == tasks.unfinished()) return;
  ListTasks request{.states = {State::completed, State::failed, State::timeout, State::cancelled},
                    .fold = true,
                    .most = entries_to_load(wish),
                    .newest_first = true};
  // The search is short, since it may have to pass over a great many jobs that still wait.
  constexpr int most_pages = 3;
  for (int pages = 0; pages < most_pages && picture.entries.size() < entries_to_load(wish);
       ++pages) {
    const auto page = client_.ask(request);
    for (const auto& job : page.rows) {
      if (!has_ended(client::state_of(job)) || picture.find(job.id) != nullptr) continue;
      picture.entries.push_back({job});
      if (wish.opened.contains(job.id.job)) add_failed_tasks(job, picture);
    }
    if (!page.more) break;
    request.from = *page.more;
  }
}

/// What the user has chosen stays in the list when it ends, so that a key never hits another task.
void Gatherer::keep_chosen(const JobRef& chosen, Picture& picture) {
  if (picture.find(chosen) != nullptr) return;
  auto& entries = picture.entries;
  auto place = std::ranges::find(entries, JobRef{.job = chosen.job},
                                 [](const Entry& entry) { return entry.task.id; });
  // A task goes below its sweep, which `complete` may have yet to add.
  if (chosen.index && place == entries.end()) return;
  while (place != entries.end() && place->task.id.job == chosen.job &&
         place->task.id.index < chosen.index)
    ++place;
  try {
    auto rows = client::first_tasks(client_, {.targets = {Target::of(chosen)}, .fold = true}, 1);
    if (!rows.empty()) entries.insert(place, {std::move(rows[0])});
  } catch (const InputError&) {
    return;  // The job has been purged.
  }
}

void Gatherer::add_forecasts(std::span<Entry> shown, const Status& status) {
  const auto now = os::steady_now();
  const bool has_new = std::ranges::any_of(shown, [&](const Entry& entry) {
    const auto known = forecasts_.find(entry.task.id.job);
    return waits_to_start(entry) && (known == forecasts_.end() || !known->second.why ||
                                     (known->second.why->reason == Reason::held) !=
                                         (client::state_of(entry.task) == State::held));
  });
  if (now >= forecasts_due_ || (has_new && now >= may_forecast_at_)) {
    renew_forecasts(shown, status);
    const auto cost = os::steady_now() - now;
    may_forecast_at_ = now + std::min<Duration>(20 * cost, 10s);
    forecasts_due_ = now + std::min<Duration>(100 * cost, 30s);
  }
  for (auto& entry : shown) {
    const auto known = forecasts_.find(entry.task.id.job);
    if (known == forecasts_.end()) continue;
    if (waits_to_start(entry)) entry.why = known->second.why;
    if (lacks_expected_end(entry, status)) entry.expected_end = known->second.end;
  }
}

void Gatherer::renew_forecasts(std::span<const Entry> shown, const Status& status) {
  forecasts_.clear();
  Explain question;
  for (const auto& entry : shown) {
    const auto& id = entry.task.id;
    if (waits_to_start(entry)) question.tasks.push_back(id);
    if (!lacks_expected_end(entry, status)) continue;
    const auto left = client_.ask(Expect{.targets = {Target::of(id)}, .wants_end = true}).time_left;
    if (left) forecasts_[id.job].end = os::wall_now() + *left;
  }
  if (question.tasks.empty()) return;
  auto answers = client_.ask(question).list;
  for (std::size_t nth = 0; nth < answers.size(); ++nth)
    forecasts_[question.tasks.at(nth).job].why = std::move(answers[nth]);
}

/// A sweep shows the log of one running task until that ends, or else of its first failure.
std::optional<JobRef> Gatherer::task_to_follow(const Entry& chosen, const Picture& picture) {
  const auto& job = chosen.task;
  if (waits_to_start(chosen)) return std::nullopt;
  if (!job.folded) return job.id;
  const auto is_running_task = [&](const Entry& entry) {
    return entry.task.id.job == job.id.job && entry.task.id.index &&
           entry.task.state == State::running;
  };
  if (const auto* same = picture.find(followed_); same != nullptr && is_running_task(*same))
    return followed_;
  const auto running = std::ranges::find_if(picture.entries, is_running_task);
  if (running != picture.entries.end()) return running->task.id;
  const auto first = client::first_tasks(
      client_, {.targets = {Target::of(job.id)}, .states = {client::state_of(job)}}, 1);
  return first.empty() ? std::nullopt : std::optional{first[0].id};
}

void Gatherer::add_log(const Wish& wish, Picture& picture) {
  constexpr std::uint64_t most_bytes = 256 << 10;
  const auto* chosen = picture.find(wish.chosen);
  if (chosen == nullptr || wish.log_lines == 0) return;
  followed_ = task_to_follow(*chosen, picture);
  if (!followed_) return;
  auto& log = picture.log.emplace(LogTail{.entry = chosen->task.id, .task = *followed_});
  try {
    std::string text;
    for (const auto& [index, tail] : client::read_tails(client_, Target::of(log.task), {true, true},
                                                        {wish.log_lines, most_bytes}))
      text += tail;
    log.lines = client::plain_lines(text);
  } catch (const Error& error) {
    log.lines = {"(" + printable(error.what()) + ")"};
  }
}

}  // namespace rota::top
