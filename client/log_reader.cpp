#include "client/log_reader.hpp"

#include <fmt/format.h>

#include "client/log_text.hpp"
#include "client/output.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::client {
namespace {

void cut_to_tail(std::string& text, const ReadOutput::Tail& tail) {
  const auto kept = std::min<std::uint64_t>(last_lines(text, tail.lines).size(), tail.most_bytes);
  text.erase(0, text.size() - kept);
}

class TailCollector : public LogSink {
 public:
  void on_text(const JobRef& task, Stream /*stream*/, std::string_view bytes) override {
    texts[task.index] += bytes;
  }
  void on_loss(const std::string& text) override { loss = text; }
  void on_end(const JobRef& task) override {
    if (!loss.empty()) texts[task.index] += "(" + std::exchange(loss, {}) + ")\n";
  }

  std::map<std::optional<std::uint32_t>, std::string> texts;
  std::string loss;
};

}  // namespace

LogReader::LogReader(Client& client, const LogRequest& request, LogFiles& files, LogSink& sink)
    : client_(client),
      request_{.job = {request.target.first, request.target.index},
               .streams = request.streams,
               .attempt = request.attempt,
               .follow = request.follow,
               .from = {.remaining = request.target.positions},
               .interleaves = request.follow,
               .closes_all = request.wants_ends || request.tail,
               .tail = request.tail},
      files_(files),
      sink_(sink) {}

LogReader::Step LogReader::read(bool may_wait) {
  const auto page = next_output_page(client_, request_, may_wait && !request_.tail);
  left_out_bytes_ += page.left_out_bytes;
  for (const auto& piece : page.pieces) {
    handle(
        piece, [&](const OutputPage::Text& text) { on_text(text); },
        [&](const OutputPage::Open& open) {
          // The files of a sandbox arrive only when their task has ended.
          if (!open.task.options->staging) open_[open.task.id.index] = open.task;
        },
        [&](const OutputPage::Restart& restart) {
          give_out_tail(restart.task.index);
          sink_.on_end(restart.task);
          sink_.on_note(
              fmt::format("{} runs again: attempt {}", restart.task.text(), restart.attempt));
        },
        [&](const OutputPage::Close& close) { on_close(close); });
  }
  const bool has_more = advance_past(page, request_);
  if (has_more && !page.is_caught_up) return Step::has_more;
  while (!tails_.empty()) give_out_tail(tails_.begin()->first);
  for (const auto& [index, task] : open_) read_files(task, /*is_last=*/false);
  // From now on, all that the tasks print is new.
  request_.tail.reset();
  if (!has_more) return Step::done;
  // A task that has filled a page may have printed more than that.
  constexpr std::size_t much_output_bytes = std::size_t{1} << 20U;
  return std::exchange(bytes_of_round_, 0) >= much_output_bytes ? Step::has_more : Step::caught_up;
}

void LogReader::on_text(const OutputPage::Text& text) {
  bytes_of_round_ += text.bytes.size();
  if (!request_.tail) {
    sink_.on_text({request_.job.job, text.index}, text.stream, text.bytes);
    return;
  }
  auto& tail = tails_[text.index];
  tail += text.bytes;
  cut_to_tail(tail, *request_.tail);
}

void LogReader::give_out_tail(TaskIndex index) {
  const auto tail = tails_.extract(index);
  if (!tail || tail.mapped().empty()) return;
  sink_.on_text({request_.job.job, index}, request_.streams[0] ? Stream::out : Stream::err,
                tail.mapped());
}

void LogReader::on_close(const OutputPage::Close& close) {
  const auto& task = close.task;
  if (task.attempts.empty()) {
    sink_.on_note(fmt::format("{} has no output: it is {}, and has not run", task.id.text(),
                              name_of(task.state)));
    return;
  }
  give_out_tail(task.id.index);
  open_.erase(task.id.index);
  read_files(task, /*is_last=*/true);
  if (close.cut_bytes > 0) {
    sink_.on_loss(fmt::format(
        "the output of {} is cut here: {} more was purged, or printed past the output-limit "
        "(--output keeps all)",
        task.id.text(), size_text(static_cast<std::int64_t>(close.cut_bytes))));
  }
  sink_.on_end(task.id);
}

void LogReader::read_files(const TaskRow& task, bool is_last) {
  for (const auto stream : {Stream::out, Stream::err}) {
    // Without `--error`, the file of `--output` has both streams.
    const bool is_in_output = stream == Stream::err && task.options->process.error.empty();
    if (is_in_output && request_.streams[0]) continue;
    try {
      read_file(task, stream, is_last);
    } catch (const Error&) {
      // A task that is just starting has yet to take its file over from an earlier job.
      if (is_last && request_.streams[raw(stream)]) throw;
    }
  }
}

void LogReader::read_file(const TaskRow& task, Stream stream, bool is_last) {
  const auto file = output_file_of(client_, task, stream, request_.attempt, hosts_);
  if (file.path.empty()) return;
  if (!request_.streams[raw(stream)]) {
    std::error_code absent;
    const auto size = std::filesystem::file_size(file.path, absent);
    const auto& process = task.options->process;
    if (!absent && size > 0 && process.error != process.output &&
        left_out_files_.insert(file.path).second)
      left_out_bytes_ += size;
    return;
  }
  const bool is_shared = file.sharing == OutputFile::Sharing::other_tasks;
  const JobRef writer{task.id.job, is_shared ? std::nullopt : task.id.index};
  const bool is_there = files_.read(file.path, request_.tail, [&](std::string_view bytes) {
    sink_.on_text(writer, stream, bytes);
  });
  if (!is_last) return;
  files_.close(file.path);
  if (!is_there) {
    sink_.on_loss(fmt::format("the output of {} went to {}, which cannot be read from here",
                              task.id.text(), printable(file.path)));
  }
}

std::map<std::optional<std::uint32_t>, std::string> read_tails(Client& client, const Target& target,
                                                               std::array<bool, 2> streams,
                                                               ReadOutput::Tail tail) {
  TailCollector collector;
  LogFiles files;
  LogReader reader{client, {.target = target, .streams = streams, .tail = tail}, files, collector};
  while (reader.read(/*may_wait=*/false) != LogReader::Step::done) {
  }
  return std::move(collector.texts);
}

}  // namespace rota::client
