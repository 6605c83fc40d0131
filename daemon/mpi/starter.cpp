#include "daemon/mpi/starter.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/mpi/foreign_mpi.hpp"
#include "daemon/mpi/input_copier.hpp"
#include "daemon/mpi/labeller.hpp"
#include "os/command.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::mpi {
namespace {

constexpr int pmi_descriptor = 3;

constexpr const char* about_foreign_mpi =
    "so each would run alone, as rank 0 of 1. Rota serves PMI-1: build the program with an MPICH "
    "that speaks it, or run it on one worker with its own launcher, as in `rota run --cpus N -- "
    "mpirun -n N PROGRAM`";

/// Returns the variables `own`, followed by those of this process that `own` does not set.
std::vector<std::string> environment_with(std::vector<std::string> own) {
  const auto count = std::ssize(own);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto name = variable.substr(0, variable.find('=') + 1);
    if (std::none_of(own.begin(), own.begin() + count,
                     [&](const auto& one) { return one.starts_with(name); }))
      own.emplace_back(variable);
  }
  return own;
}

/// Starts the ranks of one node, serves them PMI, and ends them all when one fails. With several
/// nodes, the barriers go through the instance's resource actor.
class RankStarter {
 public:
  RankStarter(const RankSetup& setup, bool must_join)
      : setup_(setup),
        must_join_(must_join),
        pmi_(setup.layout, setup.node, fmt::format("rota-{:x}", raw(setup.attempt))) {
    if (setup.layout.nodes > 1 && setup.instance)
      client_.emplace(*setup.instance, client::Client::Waits::for_ever);
    if (setup.layout.ranks > 1) alarm_.emplace();
    if (setup.copies_input) input_copier_.emplace();
  }

  int run(const std::vector<std::string>& command) {
    for (std::uint32_t local = 0; local < setup_.layout.count_on(setup_.node); ++local)
      start(command, local);
    // The ranks that started late have missed any signal that came meanwhile.
    for (int signal = os::take_signal(signals_); signal != 0; signal = os::take_signal(signals_))
      on_signal(signal, /*pass_it_on=*/true);
    while (
        std::ranges::any_of(ranks_, [](const Rank& rank) { return !rank.process.has_ended(); })) {
      if (os::awake_time() >= kill_at_) break;
      serve();
    }
    std::ranges::for_each(labellers_, &Labeller::finish);
    return status_;
  }

 private:
  struct Rank {
    std::uint32_t local = 0;
    os::Fd socket;
    os::Child process;
    std::string unread;
  };

  std::uint32_t number_of(std::uint32_t local) const {
    return setup_.layout.first_on(setup_.node) + local;
  }

  /// Returns the rank's standard input. An empty descriptor stands for /dev/null.
  os::Fd input_for(std::uint32_t number) {
    if (input_copier_) return input_copier_->add_reader();
    if (setup_.input) return setup_.input(number);
    return number == 0 ? os::Fd{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)} : os::Fd{};
  }

  /// Returns where a stream of the rank goes. An empty descriptor stands for this process's own
  /// stream.
  os::Fd output_for(std::uint32_t number, Stream stream) {
    auto file = setup_.output ? setup_.output(number, stream) : os::Fd{};
    if (!setup_.labels_lines) return file;
    auto pipe = os::make_pipe();
    labellers_.emplace_back(
        std::move(pipe.read), std::move(file),
        stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO,
        fmt::format("{:>{}}: ", number, std::to_string(setup_.layout.ranks - 1).size()));
    return std::move(pipe.write);
  }

  void start(const std::vector<std::string>& command, std::uint32_t local) {
    const auto number = number_of(local);
    auto variables = setup_.variables(number);
    for (const auto& [name, value] : {std::pair{"PMI_FD", std::uint32_t{pmi_descriptor}},
                                      {"PMI_RANK", number},
                                      {"PMI_SIZE", setup_.layout.ranks},
                                      {"MPI_LOCALRANKID", local},
                                      {"MPI_LOCALNRANKS", setup_.layout.count_on(setup_.node)}})
      variables.push_back(fmt::format("{}={}", name, value));
    if (alarm_) std::ranges::move(alarm_->variables(), std::back_inserter(variables));
    auto [ours, theirs] = os::make_socket_pair();
    const auto in = input_for(number);
    const auto out = output_for(number, Stream::out);
    const auto err = output_for(number, Stream::err);
    os::Child process{{.command = command,
                       .descriptors = {in.get(), out ? out.get() : STDOUT_FILENO,
                                       err ? err.get() : STDERR_FILENO, theirs.get()},
                       .environment = environment_with(std::move(variables))}};
    ranks_.push_back({.local = local, .socket = std::move(ours), .process = std::move(process)});
  }

  /// Waits for the next events, and handles them.
  void serve() {
    std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
    for (const auto& rank : ranks_) watched.push_back({rank.socket.get(), POLLIN, 0});
    for (const auto& labeller : labellers_) watched.push_back({labeller.descriptor(), POLLIN, 0});
    watched.push_back({alarm_ && !has_failed() ? alarm_->descriptor() : -1, POLLIN, 0});
    if (input_copier_) input_copier_->watch(watched);
    const auto timeout = has_failed() ? std::max(kill_at_ - os::awake_time(), Duration{}) : endless;
    if (client_) {
      auto reply = client_->wait(watched, timeout);
      if (auto* gathered = reply ? std::get_if<Gathered>(&*reply) : nullptr)
        pass_barrier(std::move(gathered->values));
    } else {
      poll(watched.data(), watched.size(), os::poll_timeout_ms(timeout));
    }
    // The events are in the order in which their descriptors were added above.
    auto event = watched.begin();
    for (auto& rank : ranks_) {
      if ((++event)->revents != 0) read_from(rank);
    }
    for (auto& labeller : labellers_) {
      if ((++event)->revents != 0) labeller.copy_some();
    }
    if ((++event)->revents != 0)
      fail(1, std::string{"the ranks use Open MPI or PMIx, "} + about_foreign_mpi);
    if (input_copier_) input_copier_->serve({++event, watched.end()});
    if (watched[0].revents != 0) on_signal(os::take_signal(signals_), setup_.passes_signals_on);
    check_barrier();
  }

  void check_barrier() {
    if (pmi_.is_at_barrier() && barriers_reached_ == barriers_passed_) {
      ++barriers_reached_;
      if (client_) {
        gather();
      } else {
        pass_barrier({});
      }
    }
    for (const auto& rank : ranks_) {
      if (rank.process.has_ended() && pmi_.has_waiters() && barriers_reached_ == barriers_passed_)
        fail(rank, 1, "has ended, and the others wait for it");
    }
  }

  /// Tells the instance how far this node is, and asks to hear when all nodes reach the next
  /// barrier.
  void gather() {
    client_->send(Gather{.attempt = setup_.attempt,
                         .node = setup_.node,
                         .nodes = setup_.layout.nodes,
                         .reached = barriers_reached_,
                         .awaits = barriers_passed_ + 1,
                         .values = pmi_.own_values()});
  }

  void pass_barrier(RankValues values) {
    barriers_passed_ = barriers_reached_;
    pmi_.pass_barrier(std::move(values));
    for (const auto& rank : ranks_) os::write_all(rank.socket.get(), PmiServer::barrier_passed);
    if (client_) gather();  // Another node may still need to hear how far this one is.
  }

  void read_from(Rank& rank) {
    if (os::read_some(rank.socket.get(), rank.unread, SIZE_MAX) <= 0) {
      rank.socket.close();
      return;
    }
    for (auto end = rank.unread.find('\n'); end != std::string::npos;
         end = rank.unread.find('\n')) {
      const auto answer = pmi_.on_line(rank.local, rank.unread.substr(0, end));
      rank.unread.erase(0, end + 1);
      os::write_all(rank.socket.get(), answer.line);
      if (answer.abort_status) fail(rank, *answer.abort_status, answer.complaint);
    }
    if (rank.unread.size() <= PmiServer::longest_line) return;
    rank.socket.close();
    fail(rank, 1, "wrote something other than PMI to PMI_FD");
  }

  /// Passes the signal on if asked to, and reaps the ranks that have ended. Under a keeper there is
  /// no need to pass it on, because the keeper signals every process of the task.
  void on_signal(int signal, bool pass_it_on) {
    was_told_to_end_ = was_told_to_end_ || signal == SIGTERM;
    for (auto& rank : ranks_) {
      if (pass_it_on && signal != SIGCHLD && signal != SIGPIPE) rank.process.signal(signal);
      if (!rank.process.has_ended() && rank.process.poll()) on_ended(rank);
    }
  }

  void on_ended(Rank& rank) {
    const int status = rank.process.wait();
    const bool is_needed = pmi_.is_needed(rank.local);
    if (status != 0 && (is_needed || setup_.ends_together)) {
      fail(rank, status, fmt::format("ended with status {}", status));
    } else if (is_needed) {
      fail(rank, 1, "ended without MPI_Finalize");
    } else if (status == 0 && must_join_ && !pmi_.has_joined(rank.local)) {
      fail(rank, 1, std::string{"uses MPI, but never joined the others, "} + about_foreign_mpi);
    } else if (!has_failed()) {
      status_ = std::max(status_, status);
    }
  }

  void fail(const Rank& culprit, int status, const std::string& what) {
    fail(status, fmt::format("rank {} {}", number_of(culprit.local), what));
  }

  bool has_failed() const { return kill_at_ != endless; }

  /// Ends the remaining ranks. Only the first failure counts, and it gives the exit status.
  void fail(int status, const std::string& message) {
    if (has_failed()) return;
    status_ = status;
    kill_at_ = os::awake_time() + setup_.grace;
    if (was_told_to_end_) return;
    cli::complain(message);
    // Each rank leads a process group. If the rank is a script, the real program is in that group.
    for (const auto& rank : ranks_) {
      if (!rank.process.has_ended()) kill(-rank.process.pid(), SIGTERM);
    }
  }

  const RankSetup& setup_;
  bool must_join_;  ///< The program is known to use MPI.
  os::Fd signals_ = os::catch_signals({SIGCHLD, SIGPIPE, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1,
                                       SIGUSR2, SIGALRM, SIGXCPU, SIGURG});
  PmiServer pmi_;
  std::optional<client::Client> client_;
  std::optional<ForeignMpiAlarm> alarm_;
  std::optional<InputCopier> input_copier_;
  std::list<Rank> ranks_;
  std::list<Labeller> labellers_;
  std::uint64_t barriers_reached_ = 0;
  std::uint64_t barriers_passed_ = 0;
  int status_ = 0;
  /// After a failure, the ranks that still run at this reading of `awake_time` are killed.
  Duration kill_at_ = endless;
  bool was_told_to_end_ = false;
};

}  // namespace

int run_ranks(const RankSetup& setup) {
  auto command = setup.command;
  const auto program =
      command.at(0).find('/') == std::string::npos ? os::find_program(command[0]) : command[0];
  if (!program || access(program->c_str(), X_OK) != 0) {
    const bool is_missing = !program || errno == ENOENT;
    cli::complain(fmt::format("cannot run {}: {}", in_quotes(command[0]),
                              program ? os::system_error_text() : "no such program on the PATH"));
    return is_missing ? not_found : cannot_execute;
  }
  command[0] = *program;
  command.insert(command.begin(), setup.launcher.begin(), setup.launcher.end());
  // The ranks inherit the limit on open files, so it stays the submitter's unless there are too
  // many ranks for it.
  constexpr std::uint64_t descriptors_of_a_rank = 6;
  constexpr std::uint64_t own_descriptors = 64;
  if (own_descriptors + descriptors_of_a_rank * setup.layout.count_on(setup.node) >
      os::descriptor_limit())
    os::raise_descriptor_limit();
  const bool must_join = setup.layout.ranks > 1 && imports_mpi_init(*program);
  return RankStarter{setup, must_join}.run(command);
}

}  // namespace rota::mpi
