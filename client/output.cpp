#include "client/output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/task_rows.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/worker/task_files.hpp"
#include "os/log_file.hpp"

namespace rota::client {
OutputPage next_output_page(Client& client, const ReadOutput& request, bool may_wait) {
  if (!request.follow) return client.ask(request);
  // The instance answers a follower at once if the count of unfinished tasks differs from its own.
  auto at_once = request;
  at_once.unfinished = -1;
  return may_wait ? client.await(request, std::move(at_once)) : client.ask(std::move(at_once));
}

bool advance_past(const OutputPage& page, ReadOutput& request) {
  request.from = page.next;
  request.unfinished = page.tasks.unfinished();
  return page.next.remaining != TaskSet{};
}

OutputFile output_file_of(Client& client, const TaskRow& task, Stream stream,
                          std::optional<std::uint32_t> number, WorkerHosts& hosts) {
  if (task.attempts.empty()) return {};
  const auto latest = task.attempts.back().number;
  const auto attempt =
      std::ranges::find(task.attempts, number.value_or(latest), &AttemptRow::number);
  if (attempt == task.attempts.end()) return {};
  const auto& origin = task.options->origin;
  // In a path of `sbatch`, `%N` stands for the host.
  const bool needs_host = task.options->slurm && !attempt->workers.empty();
  auto log = worker::describe_log(
      *task.options, stream, values_of(task), origin ? origin->attempt : attempt->number,
      needs_host ? hosts.host_of(client, attempt->workers.front()) : "");
  if (log.path.empty()) return {};
  if (attempt->number != latest) log.path = os::find_earlier_log(log);
  if (!os::is_replaced(log, log.path)) return log;
  throw Error(fmt::format("the output of {} went to {}, which a later job has {}", task.id.text(),
                          printable(log.path),
                          log.keeps_earlier ? "renamed to end in .earlier-N"
                                            : "emptied: put %j in the path to keep each job's"));
}

}  // namespace rota::client
