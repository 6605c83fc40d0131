#include "client/complaints.hpp"

#include <algorithm>
#include <array>

#include "client/log_reader.hpp"
#include "client/log_text.hpp"
#include "client/task_rows.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::client {
namespace {

bool may_have_complained(const TaskRow& task) {
  const auto* result = final_result(task);
  const auto& process = task.options->process;
  // The message of a program that could not be started is all that its stderr has.
  return result != nullptr && task.state != State::cancelled &&
         result->outcome != Outcome::launch_failed &&
         (result->printed[raw(Stream::err)] > 0 || !process.output.empty() ||
          !process.error.empty());
}

/// Returns the line without the words that have digits, and without the task's own values.
std::string gist_of(const std::string& line, const TaskRow& task) {
  const auto cells =
      task.row ? task.row->cells.texts(0, task.row->width()) : std::vector<std::string>{};
  std::string gist;
  for (const auto word : config::split(line, ' ')) {
    const bool has_own_value = std::ranges::any_of(cells, [&](const std::string& cell) {
      return cell.size() > 2 ? word.find(cell) != std::string_view::npos : word == cell;
    });
    if (!has_own_value && word.find_first_of("0123456789") == std::string_view::npos) gist += word;
  }
  return gist;
}

bool names_an_error(const std::string& line) {
  const auto text = lower_case(line);
  return std::ranges::any_of(
      std::array{"error", "exception", "fatal", "panic", "out of memory", "segmentation"},
      [&](const char* word) { return text.find(word) != std::string::npos; });
}

/// Libraries often print more as a program ends, so the cause need not be in the very last lines.
Complaint complaint_of(const TaskRow& task, std::string_view text) {
  constexpr std::ptrdiff_t most_lines = 5;
  auto all = plain_lines(text);
  std::erase_if(all, [](const std::string& line) { return config::trimmed(line).empty(); });
  const auto past_error = std::find_if(all.rbegin(), all.rend(), names_an_error).base();
  const bool has_error = past_error != all.begin();
  const auto end = has_error && all.end() - past_error > 2 ? past_error : all.end();
  Complaint complaint{.lines = {end - std::min(most_lines, end - all.begin()), end}};
  // What a task had printed when Rota stopped it is not the cause.
  if (task.reason == Reason::exit_code || task.reason == Reason::signal)
    complaint.gist =
        gist_of(has_error ? *(past_error - 1) : config::join(complaint.lines, " "), task);
  if (end != all.end())
    complaint.lines.push_back("(and " + counted(all.end() - end, "more line") + ")");
  if (const auto* result = final_result(task)) complaint.gist += gist_of(result->message, task);
  return complaint;
}

}  // namespace

std::vector<Complaint> read_complaints(Client& client, std::span<const TaskRow> tasks) {
  constexpr ReadOutput::Tail tail{.lines = 40, .most_bytes = 6000};
  const auto job = tasks.front().id.job;
  TaskSet positions;
  for (const auto& task : tasks) {
    if (may_have_complained(task)) positions.insert(position_of(task));
  }
  std::map<std::optional<std::uint32_t>, std::string> texts;
  try {
    if (!positions.empty())
      texts = read_tails(client, {.first = job, .last = job, .positions = positions}, {false, true},
                         tail);
  } catch (const Error& error) {
    for (const auto& task : tasks) texts[task.id.index] = std::string{"("} + error.what() + ")";
  }
  std::vector<Complaint> complaints;
  complaints.reserve(tasks.size());
  for (const auto& task : tasks) complaints.push_back(complaint_of(task, texts[task.id.index]));
  return complaints;
}

}  // namespace rota::client
