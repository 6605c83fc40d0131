#include "top/view.hpp"

#include <fmt/format.h>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "top/job_lines.hpp"
#include "top/screen.hpp"
#include "top/worker_lines.hpp"

namespace rota::top {
namespace {

constexpr std::array help_text{
    "",
    "  Up, Down, PgUp, PgDn, Home, End   Choose a job or a task; j and k work too",
    "  Enter       Go into a child, or list a sweep's running and failed tasks",
    "  Backspace   Go back",
    "  c           Cancel it, after a confirmation",
    "  h, u        Hold it, or release it; h also releases what is held",
    "  r           Retry its tasks that did not complete",
    "  e           Stop it and queue it again, after a confirmation",
    "  l           Give its log the whole screen, where Up and PgUp scroll",
    "  w, Tab      List all the workers and their GPUs",
    "  q           Quit",
    "",
    "  A worker's bars show what its tasks have been granted.",
    "  A task's CPUS and MEMORY show what it really uses, and then its grant.",
    "  A time with ~ is an estimate."};

void append_part(Lines part, int height, Lines& screen) {
  part.resize(static_cast<std::size_t>(height));
  std::ranges::move(part, std::back_inserter(screen));
}

/// The counts that matter most come first, since a narrow screen cuts the rest.
std::string tasks_text(const Counts& tasks) {
  std::vector<std::string> parts;
  for (const auto state : {State::running, State::pending, State::failed, State::timeout,
                           State::held, State::completed, State::cancelled}) {
    if (tasks[state] > 0) parts.push_back(fmt::format("{} {}", tasks[state], name_of(state)));
  }
  return config::join(parts, ", ");
}

std::uint32_t lines_below_heading(int height) {
  return static_cast<std::uint32_t>(std::max(height - 1, 0));
}

}  // namespace

View::View(client::Destination instance, Size size) : size_(size), places_{{std::move(instance)}} {}

View::Heights View::heights() const {
  const int room = std::max(size_.rows - 2, 0);
  if (page_ == Page::workers) return {.workers = room};
  if (page_ == Page::log) return {.pane = room};
  constexpr int least_room_for_all = 10;
  if (room < least_room_for_all) return {.jobs = room};
  const int most_workers = (room + 2) / 4;
  const int count = picture_ ? static_cast<int>(picture_->load.worker_count) : most_workers;
  Heights all{.workers = std::min(1 + count + (count > 1 ? 1 : 0), most_workers), .pane = room / 3};
  all.jobs = room - all.workers - all.pane;
  return all;
}

Wish View::wish() const {
  const auto all = heights();
  return {
      .destination = place().instance,
      .first_worker = static_cast<std::uint32_t>(page_ == Page::workers ? place().first_worker : 0),
      .most_workers = lines_below_heading(page_ == Page::workers ? all.workers : size_.rows / 4),
      .first_entry = static_cast<std::uint32_t>(place().first_entry),
      .most_entries = lines_below_heading(page_ == Page::jobs ? all.jobs : size_.rows),
      // A screen more than is shown lets the user scroll on.
      .log_lines = lines_below_heading(page_ == Page::log ? 2 * all.pane + lines_back() : all.pane),
      .opened = place().opened,
      .chosen = place().chosen};
}

void View::on_resize(Size size) {
  size_ = size;
  move_mark(0);
}

void View::on_news(News news) {
  if (news.is_replaced)
    throw Error("the instance at " + place().instance.text() + " was replaced by a new one");
  if (news.problem) problem_ = std::move(*news.problem);
  if (news.notice) notice_ = std::move(*news.notice);
  if (!news.picture || news.picture->at != place().instance.at) return;
  picture_ = std::move(news.picture);
  // For somebody who only watches, the list stays at its top, where the running jobs are.
  if (!has_had_a_key_) place() = {place().instance};
  // A picture may be older than the last move of the mark, and the next one will have that entry.
  if (!place().chosen || chosen() != nullptr) move_mark(0);
}

void View::move_mark(int lines) {
  if (!picture_ || picture_->entries.empty()) return;
  const auto& entries = picture_->entries;
  const auto count = static_cast<int>(entries.size());
  const int from =
      chosen() != nullptr ? static_cast<int>(chosen() - entries.data()) : place().first_entry;
  const int to = std::clamp(from + lines, 0, count - 1);
  place().chosen = entries[static_cast<std::size_t>(to)].task.id;
  const int height = std::max(page_ == Page::jobs ? heights().jobs - 1 : 1, 1);
  auto& first = place().first_entry;
  first = std::max(std::clamp(std::min(first, count - height), to - height + 1, to), 0);
}

void View::scroll(int lines) {
  if (page_ == Page::log) {
    const int known = picture_ && picture_->log ? static_cast<int>(picture_->log->lines.size()) : 0;
    log_lines_back_ =
        std::clamp(log_lines_back_ - lines, 0, std::max(known - (heights().pane - 1), 0));
  } else if (page_ != Page::workers) {
    move_mark(lines);
  } else if (picture_) {
    const auto last = std::max(static_cast<int>(picture_->load.worker_count) - 1, 0);
    place().first_worker = std::clamp(place().first_worker + lines, 0, last);
  }
}

void View::enter() {
  const auto* entry = chosen();
  if (page_ != Page::jobs || entry == nullptr) return;
  const auto job = entry->task.id.job;
  if (entry->task.options->child) {
    places_.push_back({place().instance.below(job)});
    picture_.reset();
  } else if (!entry->task.folded) {
    page_ = Page::log;
  } else if (place().opened.erase(job) == 0) {
    place().opened.insert(job);
  }
}

void View::go_back() {
  if (page_ != Page::jobs) {
    page_ = Page::jobs;
  } else if (places_.size() > 1) {
    places_.pop_back();
    picture_.reset();
  }
}

std::optional<Control> View::on_key(int key) {
  constexpr int far = 1'000'000;
  notice_.clear();
  has_had_a_key_ = true;
  if (page_ != Page::log) log_lines_back_ = 0;
  if (auto action = std::exchange(unconfirmed_, std::nullopt)) {
    if (key == 'y' || key == 'Y') return std::move(action->request);
    notice_ = "nothing was changed";
    return std::nullopt;
  }
  const int page_lines =
      std::max({heights().workers / 2, heights().jobs - 1, heights().pane - 1, 1});
  switch (key) {
    case 'q': is_closed_ = true; break;
    case 'k':
    case key_up: scroll(-1); break;
    case 'j':
    case key_down: scroll(1); break;
    case key_page_up: scroll(-page_lines); break;
    case key_page_down: scroll(page_lines); break;
    case key_first: scroll(-far); break;
    case key_last: scroll(far); break;
    case key_enter: enter(); break;
    case key_back: go_back(); break;
    case 'l': turn_to(Page::log); break;
    case 'w':
    case '\t': turn_to(Page::workers); break;
    case '?': turn_to(Page::help); break;
    default: break;
  }
  const bool shows_mark = (page_ == Page::jobs || page_ == Page::log) && chosen() != nullptr;
  auto action = shows_mark ? action_for(key, chosen()->task) : std::nullopt;
  if (action && action->question.empty()) return std::move(action->request);
  unconfirmed_ = std::move(action);
  return std::nullopt;
}

Line View::title_line() const {
  const auto& at = place().instance.at;
  if (!picture_)
    return Line{}.add("rota top  " + (at.empty() ? "/" : at), Line::rest, Style::strong);
  const auto& status = picture_->status;
  return Line{}.add(
      fmt::format("rota top  {}  {}{}  {}", status.site.path, status.settings.preset,
                  status.phase == "running" ? "" : ", " + status.phase, tasks_text(status.tasks)),
      Line::rest, Style::strong);
}

Line View::bottom_line() const {
  Line line{.is_inverse = true};
  if (unconfirmed_) return line.add(unconfirmed_->question + " y/n", Line::rest, Style::strong);
  if (!notice_.empty()) return line.add(notice_);
  if (!problem_.empty()) return line.add(problem_, Line::rest, Style::strong);
  if (picture_ && !picture_->status.storage_problem.empty())
    return line.add(picture_->status.storage_problem);
  if (page_ != Page::jobs) return line.add("q quit  Backspace back  ? help");
  return line.add("q quit  c cancel  h hold  r retry  e requeue  Enter open  w workers  ? help");
}

Lines View::lines() const {
  Lines screen{title_line()};
  const auto all = heights();
  if (page_ == Page::help) {
    for (const char* text : help_text) screen.emplace_back().add(text);
  } else if (picture_) {
    const auto detail = page_ == Page::workers ? GpuDetail::a_line_each : GpuDetail::in_one_line;
    append_part(worker_lines(picture_->load, detail, size_.columns), all.workers, screen);
    const auto& entries = picture_->entries;
    const auto rest = std::span{entries}.subspan(
        std::min(static_cast<std::size_t>(place().first_entry), entries.size()));
    auto jobs =
        job_lines(rest.first(std::min<std::size_t>(lines_below_heading(all.jobs), rest.size())),
                  place().chosen, size_.columns);
    if (picture_->status.tasks.total() == 0) jobs.emplace_back().add("  There are no jobs.");
    append_part(std::move(jobs), all.jobs, screen);
    if (chosen() != nullptr && all.pane > 0)
      append_part(pane_lines(*chosen(), picture_->log, {all.pane, size_.columns}, lines_back()),
                  all.pane, screen);
  }
  screen.resize(static_cast<std::size_t>(std::max(size_.rows - 1, 0)));
  screen.push_back(bottom_line());
  return screen;
}

}  // namespace rota::top
