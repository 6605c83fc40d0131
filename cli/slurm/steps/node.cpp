#include "cli/slurm/steps/node.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <deque>

#include "cli/slurm/steps/helpers.hpp"
#include "cli/slurm/steps/step_environment.hpp"
#include "cli/slurm/steps/step_streams.hpp"
#include "config/slurm/values.hpp"
#include "core/messages/message.hpp"
#include "core/model/text.hpp"
#include "os/command.hpp"
#include "os/limits.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "terminal/protocol.hpp"
#include "transport/frames.hpp"

namespace rota::cli {
namespace {

/// Is a node process's end of its orders and events.
class SrunConnection : public mpi::OtherNodes {
 public:
  /// Waits for the first order. Returns nothing if `srun` has gone, or the job is ending.
  std::optional<NodeOrder> first_order(const os::Fd& signals) {
    while (orders_.empty() && is_open_) {
      std::array watched{pollfd{node_orders_descriptor, POLLIN, 0},
                         pollfd{signals.get(), POLLIN, 0}};
      poll(watched.data(), watched.size(), -1);
      if (watched[1].revents != 0 && os::take_signal(signals) == SIGTERM) break;
      if (watched[0].revents != 0) read_orders();
    }
    if (orders_.empty()) return std::nullopt;
    auto first = std::move(orders_.front());
    orders_.pop_front();
    return first;
  }

  News wait(std::vector<pollfd>& watched, Duration timeout) override {
    watched.push_back({is_open_ ? node_orders_descriptor : -1, POLLIN, 0});
    poll(watched.data(), watched.size(), orders_.empty() ? os::poll_timeout_ms(timeout) : 0);
    if (watched.back().revents != 0) read_orders();
    watched.pop_back();
    News news{.must_end = !is_open_};
    for (auto& order : std::exchange(orders_, {})) {
      handle(
          order, [&](StepBarrier& barrier) { news.passed = std::move(barrier.values); },
          [&](const Signal& signal) { news.signals.push_back(signal.number); },
          [&](const StepFailure&) { news.must_end = true; });
    }
    return news;
  }

  void on_barrier(const RankValues& values) override { report(StepBarrier{values}); }
  void on_failure(int status) override { report(StepFailure{status}); }

  static void report(const NodeEvent& event) {
    std::string frame;
    transport::append_frame(frame, event);
    os::write_all(node_events_descriptor, frame);
  }

 private:
  void read_orders() {
    is_open_ = reader_.read(node_orders_descriptor,
                            [this](NodeOrder order) { orders_.push_back(std::move(order)); });
  }

  transport::FrameReader<NodeOrder> reader_;
  std::deque<NodeOrder> orders_;
  bool is_open_ = true;
};

void tell_of_node(const NodePlan& plan, std::string_view problem) {
  os::write_all(STDERR_FILENO, fmt::format("srun: error: {}: {}\n", plan.map.nodes.at(plan.node),
                                           printable(problem)));
}

void imitate_srun(const NodePlan& plan) {
  if (plan.has_one_output) dup2(STDOUT_FILENO, STDERR_FILENO);
  adopt_environment(plan.environment);
  umask(plan.umask);
  os::set_soft_limits(plan.limits);
  if (chdir(plan.cwd.c_str()) == 0) return;
  // As in Slurm, the step goes on. It may well need nothing of that folder.
  tell_of_node(plan, fmt::format("cannot enter {} ({}), so the step runs in the job's SLURM_TMPDIR",
                                 in_quotes(plan.cwd), os::system_error_text()));
  const auto folder = os::environment_variable("SLURM_TMPDIR").value_or("/tmp");
  if (chdir(folder.c_str()) != 0) os::throw_system_error("cannot enter " + in_quotes(folder));
  setenv("PWD", folder.c_str(), 1);
}

/// Slurm also looks for a program in the working folder.
std::vector<std::string> with_program_found(std::vector<std::string> command) {
  if (command[0].find('/') == std::string::npos && access(command[0].c_str(), X_OK) == 0 &&
      !os::find_program(command[0]))
    command[0] = "./" + command[0];
  return command;
}

}  // namespace

mpi::RanksEnd run_tasks_here(const NodePlan& plan, mpi::OtherNodes* others) {
  const auto options = plan.given_options();
  const StepVariables variables{plan, options};
  StepStreams streams{plan};
  return mpi::run_ranks(
      {.command =
           [&](std::uint32_t rank) {
             auto command = with_program_found(plan.commands.at(rank % plan.commands.size()));
             if (rank == 0 && options.has("pty")) {
               const auto host = terminal::host_command();
               command.insert(command.begin(), host.begin(), host.end());
             }
             return command;
           },
       .map = plan.map,
       .node = plan.node,
       .name = plan.name,
       .others = others,
       .grace = std::chrono::seconds{30},
       .limit = config::parse_slurm_time("--time", options.get("time").value_or("0")),
       .limit_after_first_end = plan.limit_after_first_end,
       .passes_signals_on = true,
       .ends_together = options.get("kill-on-bad-exit").value_or("0") != "0",
       // A site's `--mpi=pmi2` is about its own build of MPI, and this machine's may differ.
       .offers_pmix = options.get("mpi") != "none",
       .labels_lines = options.has("label"),
       .is_unbuffered = options.has("unbuffered"),
       .copies_input = streams.must_copy_input(),
       .launcher = step_helper_command(step_task_word),
       .variables = [&](std::uint32_t rank) { return variables.of(rank); },
       .input = [&](std::uint32_t rank) { return streams.input_of(rank); },
       .output = [&](std::uint32_t rank,
                     Stream stream) { return streams.output_of(rank, stream); }});
}

int run_node_of_step() {
  SrunConnection srun;
  const auto order = srun.first_order(os::catch_launcher_signals());
  if (!order) return 1;
  if (const auto* release = std::get_if<ReleaseJob>(&*order)) return release->status;
  const auto& plan = std::get<NodePlan>(*order);
  mpi::RanksEnd end{.status = 1};
  try {
    imitate_srun(plan);
    end = run_tasks_here(plan, &srun);
  } catch (const Error& error) {
    tell_of_node(plan, error.what());
    srun.on_failure(end.status);
  }
  SrunConnection::report(NodeEnded{.status = end.status, .is_job_ending = end.was_told_to_end});
  return end.status;
}

void become_step_task(const std::vector<std::string>& command) {
  setenv("SLURM_TASK_PID", std::to_string(getpid()).c_str(), 1);
  execvp(command.at(0).c_str(), os::c_strings(command).data());
  os::throw_system_error("cannot run " + in_quotes(command[0]));
}

}  // namespace rota::cli
