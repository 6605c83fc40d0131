#include <fcntl.h>
#include <fmt/core.h>

#include <set>

#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/worker/task_files.hpp"
#include "os/log_file.hpp"

namespace rota::cli {
namespace {

/// Finds the hosts of workers, which `%N` in a path of `sbatch` stands for.
class WorkerHosts {
 public:
  explicit WorkerHosts(client::Client& client) : client_(client) {}

  /// For a worker that has left, the best guess is its name.
  std::string host_of(const std::string& name) {
    if (!workers_) workers_ = client_.ask(ListWorkers{});
    for (const auto& worker : workers_->rows) {
      if (worker.info.name == name) return worker.info.host;
    }
    return name;
  }

 private:
  client::Client& client_;
  std::optional<WorkerList> workers_;
};

/// The file that has a stream of that attempt, or of the latest. Empty if the instance has it.
std::string log_path_of(const TaskRow& task, Stream stream, std::optional<std::uint32_t> number,
                        WorkerHosts& hosts) {
  const auto& latest = task.attempts.back();
  const auto found =
      std::ranges::find(task.attempts, number.value_or(latest.number), &AttemptRow::number);
  if (found == task.attempts.end()) return {};
  const auto& origin = task.options->origin;
  const bool needs_host = task.options->slurm && !found->workers.empty();
  const auto log = worker::describe_log(
      *task.options, stream, {{origin ? origin->job : task.id.job, task.id.index}, task.row.get()},
      origin ? origin->attempt : found->number,
      needs_host ? hosts.host_of(found->workers.front()) : "");
  if (log.path.empty()) return {};
  auto path = found->number == latest.number ? log.path : os::find_earlier_log(log).string();
  if (!os::is_replaced(log, path)) return path;
  throw Error(fmt::format("the output of {} went to {}, which a later job has {}", task.id.text(),
                          printable(path),
                          log.keeps_earlier ? "renamed to end in .earlier-N"
                                            : "emptied: put %j in the path to keep each job's"));
}

void print_file(const TaskRow& task, const std::string& path) {
  const auto file =
      std::filesystem::is_regular_file(path) ? os::try_open(path, O_RDONLY) : os::Fd{};
  if (!file)
    warn(fmt::format("the output of {} went to {}, which cannot be read from here", task.id.text(),
                     printable(path)));
  for (std::string bytes; file && os::read_some(file.get(), bytes, SIZE_MAX) > 0; bytes.clear())
    print(bytes);
}

OutputPage next_page(client::Client& client, const ReadOutput& request) {
  if (!request.follow) return client.ask(request);
  auto at_once = request;
  at_once.unfinished = -1;  // Any count is then news.
  return client.await(request, std::move(at_once));
}

}  // namespace

int logs_command(const Invocation& call) {
  const auto stream = call.options.has("stderr") ? Stream::err : Stream::out;
  ReadOutput request{.job = config::parse_job_ref(call.operands[0]),
                     .streams = {stream == Stream::out, stream == Stream::err},
                     .follow = call.options.has("follow")};
  if (const auto attempt = call.options.get("attempt")) {
    request.attempt =
        static_cast<std::uint32_t>(config::parse_integer("--attempt", *attempt, 1, INT32_MAX));
  }
  const auto client = connect(call.destination());
  WorkerHosts hosts{*client};
  std::set<std::string> printed_files;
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
            const auto path = log_path_of(task, stream, request.attempt, hosts);
            if (!path.empty() && printed_files.insert(path).second) print_file(task, path);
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
  if (request.attempt && !printed && printed_files.empty())
    complain(fmt::format("{} has no output from attempt {}", request.job.text(), *request.attempt));
  return 0;
}

}  // namespace rota::cli
