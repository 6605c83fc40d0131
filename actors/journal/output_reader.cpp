#include "actors/journal/output_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/journal/listing.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::actors {
namespace {

constexpr std::int64_t page_bytes = std::int64_t{2} << 20U;
/// Each task counts as this many bytes, which bounds a page of tasks that print nothing.
constexpr std::int64_t cost_of_a_task = 512;

/// Fills one page of output, starting at the request's cursor.
class OutputPageReader {
 public:
  OutputPageReader(Store& store, OutputStore& output, const ReadOutput& request)
      : store_(store),
        output_(output),
        request_(request),
        job_(find_job(store, request.job)),
        cursor_(request.from),
        remaining_(request.from.remaining.value_or(job_.tasks) & job_.tasks) {}

  OutputPage read() {
    // A task that the last page left partly read must be finished first.
    const bool is_inside_a_task = cursor_.task && remaining_.contains(*cursor_.task);
    if (!is_inside_a_task || read_task(*cursor_.task)) {
      for (const auto position : next_tasks()) {
        if (budget_bytes_ <= 0 || !read_task(position)) break;
      }
    }
    cursor_.remaining = std::move(remaining_);
    page_.next = std::move(cursor_);
    page_.tasks.add(job_.row.counts);
    return std::move(page_);
  }

 private:
  /// Returns the tasks to read next: in their own order, or in the order in which they ended.
  std::vector<Position> next_tasks() {
    constexpr auto most = static_cast<std::uint32_t>(page_bytes / cost_of_a_task);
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
  const AttemptRow* choose_attempt(const TaskRow& task) const {
    const auto& attempts = task.attempts;
    auto found = std::ranges::find(attempts, cursor_.attempt, &AttemptRow::id);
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
    const auto* attempt = choose_attempt(task);
    while (attempt != nullptr) {
      if (cursor_.attempt != attempt->id) cursor_ = {.task = position, .attempt = attempt->id};
      if (!output_.read(request_.streams, cursor_, page_, budget_bytes_)) return false;
      if (!request_.follow || request_.attempt || attempt == &task.attempts.back()) break;
      ++attempt;
      page_.pieces.emplace_back(OutputPage::Restart{task.id, attempt->number});
    }
    const bool attempt_over = attempt != nullptr && attempt->result;
    if (request_.follow && !has_ended(task.state) && !(request_.attempt && attempt_over))
      return false;

    std::uint64_t cut_bytes = 0;
    for (std::size_t stream = 0; attempt_over && stream < 2; ++stream) {
      const auto printed =
          request_.streams[stream] ? attempt->result.value_or(RecordedResult{}).printed[stream] : 0;
      cut_bytes += printed - std::min(printed, cursor_.bytes[stream]);
    }
    const bool to_file =
        !task.options->process.output.empty() || !task.options->process.error.empty();
    if (job_.tasks.size() == 1 ||
        (attempt != nullptr && (task.state != State::completed || cut_bytes > 0 || to_file))) {
      page_.pieces.emplace_back(OutputPage::Close{std::move(task), cut_bytes});
    }
    remaining_.erase(position);
    cursor_ = {};
    return true;
  }

  Store& store_;
  OutputStore& output_;
  const ReadOutput& request_;
  FoundJob job_;
  ReadOutput::Cursor cursor_;
  TaskSet remaining_;
  OutputPage page_;
  std::int64_t budget_bytes_ = page_bytes;
};

}  // namespace

OutputPage read_output(Store& store, OutputStore& output, const ReadOutput& request) {
  return OutputPageReader{store, output, request}.read();
}

}  // namespace rota::actors
