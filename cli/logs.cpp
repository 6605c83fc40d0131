#include <fcntl.h>
#include <fmt/core.h>

#include "cli/terminal.hpp"
#include "cli/verbs.hpp"
#include "config/units.hpp"
#include "core/model/text.hpp"
#include "core/worker/task_files.hpp"

namespace rota {
namespace {

/// For a task whose output went to a file of its own.
void print_file(const TaskRow& task, const std::string& path) {
  const auto file = std::filesystem::is_regular_file(path) ? try_open(path, O_RDONLY) : Fd{};
  if (!file)
    warn(fmt::format("the output of {} went to {}, which cannot be read from here", task.id.text(),
                     path));
  for (std::string bytes; file && read_some(file.get(), bytes, SIZE_MAX) > 0; bytes.clear())
    print(bytes);
}

OutputPage next_page(Client& client, const ReadOutput& request) {
  if (!request.follow) return client.ask<OutputPage>(request);
  auto at_once = request;
  at_once.unfinished = -1;  // Any count is then news.
  return client.await<OutputPage>(request, std::move(at_once));
}

}  // namespace

int logs_command(const Invocation& call) {
  const auto stream = call.options.has("stderr") ? Stream::err : Stream::out;
  ReadOutput request{.job = parse_job_ref(call.operands[0]),
                     .streams = {stream == Stream::out, stream == Stream::err},
                     .follow = call.options.has("follow")};
  if (const auto attempt = call.options.get("attempt")) {
    request.attempt =
        static_cast<std::uint32_t>(parse_integer("--attempt", *attempt, 1, INT32_MAX));
  }
  const auto client = connect(call.destination());
  std::string last_file;
  bool printed = false;
  do {
    const auto page = next_page(*client, request);
    for (const auto& piece : page.pieces) {
      handle(
          piece,
          [&](const OutputPage::Text& text) {
            print(text.bytes);
            printed = true;
          },
          [](const OutputPage::Restart& restart) {
            complain(
                fmt::format("{} runs again: attempt {}", restart.task.text(), restart.attempt));
          },
          [&](const OutputPage::Close& close) {
            const auto& task = close.task;
            if (task.attempts.empty()) {
              complain(fmt::format("{} has no output: it is {}, and has not run", task.id.text(),
                                   name_of(task.state)));
              return;
            }
            const auto& origin = task.options->origin;
            const auto& workers = task.attempts.back().workers;
            const auto path = output_path(*task.options, stream,
                                          {origin ? origin->job : task.id.job, task.id.index},
                                          task.row.get(), workers.empty() ? "" : workers.front());
            if (!path.empty() && std::exchange(last_file, path) != path) print_file(task, path);
            if (close.cut_bytes > 0) {
              warn(fmt::format(
                  "the output of {} is cut here: {} more was purged, or printed past the "
                  "output-limit "
                  "(--output keeps all)",
                  task.id.text(), size_text(static_cast<std::int64_t>(close.cut_bytes))));
            }
          });
    }
    flush_output();
    request.from = page.next;
    request.unfinished = page.tasks.unfinished();
  } while (request.from.remaining != TaskSet{});
  if (request.attempt && !printed)
    complain(fmt::format("{} has no output from attempt {}", request.job.text(), *request.attempt));
  return 0;
}

}  // namespace rota
