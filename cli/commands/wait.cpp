// `rota wait`, and the waiting that `--wait` adds to other commands.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/failures.hpp"
#include "cli/output/json.hpp"
#include "cli/output/reasons.hpp"
#include "client/waiting.hpp"
#include "config/strings.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

using namespace std::chrono_literals;

/// Shows the progress of a wait, and says once what may keep it from ever ending.
class WaitDisplay {
 public:
  WaitDisplay(client::Client& client, const std::vector<Target>& targets,
              std::vector<std::string> lasting)
      : client_(client), targets_(targets), lasting_(std::move(lasting)) {}

  bool is_visible() const { return bar_.is_visible(); }

  void show(const Counts& tasks, const Status& status) {
    if (tasks.unfinished() == tasks[State::held])
      say_once(said_held_, "all that is left is held: `rota release` lets it run");
    if (!status.storage_problem.empty())
      say_once(said_storage_, status.storage_problem + "; results wait until there is room");
    if (!lasting_.empty() && tasks.unfinished() <= std::ssize(lasting_))
      say_once(said_lasting_,
               "this also waits for the children, which run until they are stopped (" +
                   config::join(lasting_, ", ") + "): give the ids of the jobs to wait for");
    if (status.workers == 0 && !status.site.is_child())
      say_once(said_no_workers_, "the instance has no workers: `rota worker` runs one");
    if (status.expects_run_times) renew_expected_end();
    bar_.show(tasks, expected_end_);
  }

 private:
  /// Without a terminal, the expected end is given once.
  void renew_expected_end() {
    if (said_end_ || os::steady_now() < next_expectation_) return;
    const auto left = client_.ask(Expect{.targets = targets_, .wants_end = true}).time_left;
    next_expectation_ = os::steady_now() + 2s;
    expected_end_ = left ? std::optional{os::wall_now() + *left} : std::nullopt;
    if (expected_end_ && !is_visible())
      say_once(said_end_, fmt::format("expected to end at {}, in about {}",
                                      time_text(*expected_end_), elapsed_text(*left)));
  }

  void say_once(bool& said, std::string_view text) {
    if (std::exchange(said, true)) return;
    bar_.clear();
    complain(text);
  }

  client::Client& client_;
  const std::vector<Target>& targets_;
  std::vector<std::string> lasting_;
  ProgressBar bar_;
  bool said_lasting_ = false;
  bool said_held_ = false;
  bool said_storage_ = false;
  bool said_no_workers_ = false;
  bool said_end_ = false;
  std::optional<WallTime> expected_end_;
  TimePoint next_expectation_{};
};

std::vector<std::string> lasting_children(client::Client& client) {
  std::vector<std::string> names;
  for (const auto& child : client.ask(ListChildren{}).rows) {
    if (!child.has_ended && !child.nesting->has_command && child.request.limit == endless)
      names.push_back(child.name);
  }
  return names;
}

Counts await_with_progress(client::Client& client, const std::vector<Target>& targets,
                           std::vector<std::string> lasting) {
  WaitDisplay display{client, targets, std::move(lasting)};
  return client::await_end(
      client, targets,
      {.first_interval = display.is_visible() ? 100ms : 500ms,
       .interval = display.is_visible() ? 200ms : 5s,
       .report = [&](const Counts& tasks, const Status& status) { display.show(tasks, status); }});
}

void name_unsuccessful(client::Client& client, const std::vector<Target>& targets,
                       const Counts& tasks) {
  for (const auto& line : failure_lines(client::group_failures(client, {.targets = targets})))
    complain(line);
  if (tasks.total() > 1)
    complain(fmt::format("of {}: {}", counted(tasks.total(), "task"), counts_text(tasks)));
}

}  // namespace

void name_bad_workers(client::Client& client, const std::vector<Target>& targets) {
  for (const auto& worker : client::failing_workers(client, targets)) {
    complain(fmt::format("worker {0} {1}, while others did well: mend it, or run `rota drain {0}`",
                         worker.info.name, failures_text(*worker.failures)));
  }
}

Counts wait_for(client::Client& client, const std::vector<Target>& targets,
                std::vector<std::string> lasting) {
  const auto tasks = await_with_progress(client, targets, std::move(lasting));
  if (tasks.unsuccessful() > 0) name_unsuccessful(client, targets, tasks);
  if (tasks.total() > 1) name_bad_workers(client, targets);
  if (tasks.unsuccessful() > 0) client::mark_reported(client, targets);
  return tasks;
}

int wait_command(const Invocation& call) {
  const auto selector = parse_selector(call.operands, call.options);
  const auto client = connect(call.destination());
  const auto targets = selector.empty() ? client::outstanding_jobs(*client)
                                        : client::choose_tasks(*client, selector);
  const auto tasks = wait_for(
      *client, targets, selector.empty() ? lasting_children(*client) : std::vector<std::string>{});
  if (call.json()) print_json(tasks);
  return tasks.unsuccessful() > 0 ? 1 : 0;
}

}  // namespace rota::cli
