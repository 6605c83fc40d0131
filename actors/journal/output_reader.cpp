#include "actors/journal/output_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/journal/chunk_reader.hpp"
#include "actors/journal/listing.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::actors {
namespace {

constexpr std::int64_t page_bytes = std::int64_t{2} << 20U;
/// Each task counts as this many bytes, which bounds a page of tasks that print nothing.
constexpr std::int64_t cost_of_a_task = 512;
constexpr auto most_tasks_of_a_page = static_cast<std::uint32_t>(page_bytes / cost_of_a_task);

/// Fills one page of output, starting at the request's cursor.
class OutputPageReader {
 public:
  OutputPageReader(Store& store, OutputStore& output, const ReadOutput& request)
      : store_(store),
        request_(request),
        job_(find_job(store, request.job)),
        remaining_(request.from.remaining.value_or(job_.tasks) & job_.tasks),
        chunks_(store, output, request.streams, page_) {
    for (const auto& place : request.from.begun) {
      if (remaining_.contains(place.task)) begun_[place.task] = place;
    }
  }

  OutputPage read() {
    if (request_.interleaves) {
      read_a_round();
    } else {
      read_in_turn();
    }
    page_.next.remaining = std::move(remaining_);
    for (const auto& [position, place] : begun_) page_.next.begun.push_back(place);
    page_.tasks.add(job_.row.counts);
    return std::move(page_);
  }

 private:
  void read_in_turn() {
    // A task that the last page left partly read must be finished first.
    if (!begun_.empty() && !read_task(begun_.begin()->first)) return;
    for (const auto position : next_tasks()) {
      if (budget_bytes_ <= 0 || !read_task(position)) return;
    }
  }

  /// Reads what is new of each task that has started or ended. A round may take several pages.
  void read_a_round() {
    const auto tasks = tasks_with_news();
    auto& next = page_.next.next_task;
    for (const auto& range : tasks.ranges()) {
      for (next = range.begin; next < range.end; ++next) {
        if (!read_task(next) && budget_bytes_ <= 0) {
          // A task that never stops printing must not keep the others from their turns.
          if (!request_.tail) ++next;
          return;
        }
        if (budget_bytes_ > 0) continue;
        ++next;
        return;
      }
    }
    next = 0;
    page_.is_caught_up = true;
  }

  /// Returns more tasks than fit on a page, unless it returns all that are left of the round.
  TaskSet tasks_with_news() {
    constexpr auto most = most_tasks_of_a_page + 1;
    const auto candidates = remaining_ - TaskSet{0, request_.from.next_task};
    TaskSet tasks;
    for (auto rest : ranges_to_search(candidates)) {
      while (rest.begin < rest.end && tasks.size() < most) {
        auto found = store_.started_tasks(job_.row.id, rest, most);
        const auto past = found.size() == most ? found.ranges().back().end : rest.end;
        TaskSet ended;
        for (const auto& end : store_.ends(job_.row.id, {rest.begin, past}))
          ended.insert(end.tasks);
        found += ended;
        tasks += found & candidates;
        rest.begin = past;
      }
    }
    return tasks;
  }

  /// Returns the tasks to read next: in their own order, or in the order in which they ended.
  std::vector<Position> next_tasks() {
    constexpr auto most = most_tasks_of_a_page;
    std::vector<Position> positions;
    const auto add = [&](Position position) { positions.push_back(position); };
    if (!request_.unordered) {
      remaining_.first(most).for_each(add);
      return positions;
    }
    std::vector<Store::End> ends;
    for (const auto& range : remaining_.ranges())
      std::ranges::copy(store_.ends(job_.row.id, range), std::back_inserter(ends));
    std::ranges::stable_sort(ends, {}, &Store::End::time);
    for (auto end = ends.begin(); end != ends.end() && positions.size() < most; ++end) {
      TaskSet{end->tasks.begin, end->tasks.end}.first(most).for_each(add);
    }
    // Tasks that share a row have not ended at quite the same time.
    std::map<Position, std::optional<WallTime>> times;
    for (const auto position : positions)
      times[position] = describe_task(store_, job_.row, position).end;
    std::ranges::stable_sort(positions, {}, [&](Position position) { return times[position]; });
    return positions;
  }

  /// Returns the attempt from which reading continues, or null if there is none.
  const AttemptRow* choose_attempt(const TaskRow& task, AttemptId begun) const {
    const auto& attempts = task.attempts;
    auto found = std::ranges::find(attempts, begun, &AttemptRow::id);
    if (request_.attempt) {
      found = std::ranges::find(attempts, *request_.attempt, &AttemptRow::number);
      if (found == attempts.end() && job_.tasks.size() == 1 &&
          (!request_.follow || has_ended(task.state))) {
        throw InputError(fmt::format("{} has had {}, so there is no attempt {}", task.id.text(),
                                     counted(std::ssize(attempts), "attempt"), *request_.attempt));
      }
    } else if (found == attempts.end() && !attempts.empty()) {
      // `rota run` shows all that its one job prints, however quick the attempts are.
      found = request_.owner && !request_.whole ? attempts.begin() : attempts.end() - 1;
    }
    return found == attempts.end() ? nullptr : &*found;
  }

  /// Adds the task's output to the page. Returns whether the client has now had all of that task.
  bool read_task(Position position) {
    budget_bytes_ -= cost_of_a_task;
    auto task = describe_task(store_, job_.row, position);
    if (request_.whole && !has_ended(task.state)) return false;
    const auto known = begun_.find(position);
    auto place = known != begun_.end() ? known->second : ReadOutput::Place{};
    const auto* attempt = choose_attempt(task, place.attempt);
    const auto& process = task.options->process;
    const bool to_file = !process.output.empty() || !process.error.empty();
    if (attempt != nullptr) {
      if (request_.interleaves && to_file && known == begun_.end())
        page_.pieces.emplace_back(OutputPage::Open{task});
      const bool has_all = read_attempts(task, position, attempt, place);
      begun_[position] = place;
      if (!has_all) return false;
    }
    const auto* result = attempt != nullptr && attempt->result ? &*attempt->result : nullptr;
    if (request_.follow && !has_ended(task.state) && !(request_.attempt && result != nullptr))
      return false;

    std::uint64_t cut_bytes = 0;
    for (std::size_t stream = 0; result != nullptr && stream < 2; ++stream) {
      const auto printed = request_.streams[stream] ? result->printed[stream] : 0;
      cut_bytes += printed - std::min(printed, place.bytes[stream]);
    }
    const bool is_notable = task.state != State::completed || cut_bytes > 0 || to_file;
    if (job_.tasks.size() == 1 || (attempt != nullptr && (is_notable || request_.closes_all)))
      page_.pieces.emplace_back(OutputPage::Close{std::move(task), cut_bytes});
    remaining_.erase(position);
    begun_.erase(position);
    return true;
  }

  /// Reads from that attempt on, and moves `attempt` to the last that it has read. Returns false if
  /// the page has filled up first.
  bool read_attempts(const TaskRow& task, Position position, const AttemptRow*& attempt,
                     ReadOutput::Place& place) {
    for (;;) {
      if (place.attempt != attempt->id) {
        place = {.task = position, .attempt = attempt->id};
        if (request_.tail) chunks_.skip_to_tail(*request_.tail, place);
      }
      if (!chunks_.read(task.id.index, place, budget_bytes_)) return false;
      if (!request_.follow || request_.attempt || attempt == &task.attempts.back()) return true;
      ++attempt;
      page_.pieces.emplace_back(OutputPage::Restart{task.id, attempt->number});
    }
  }

  Store& store_;
  const ReadOutput& request_;
  FoundJob job_;
  TaskSet remaining_;
  std::map<Position, ReadOutput::Place> begun_;
  OutputPage page_;
  ChunkReader chunks_;
  std::int64_t budget_bytes_ = page_bytes;
};

}  // namespace

OutputPage read_output(Store& store, OutputStore& output, const ReadOutput& request) {
  return OutputPageReader{store, output, request}.read();
}

}  // namespace rota::actors
