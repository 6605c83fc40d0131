#include "daemon/provision/ssh_attendant.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "config/strings.hpp"
#include "core/model/attempt.hpp"
#include "core/model/errors.hpp"
#include "daemon/provision/ssh_dialogue.hpp"
#include "daemon/provision/ssh_worker_folder.hpp"
#include "daemon/worker_process.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::daemon::ssh {
namespace {

/// An attendant looks this often whether an adopted worker has ended, or has a later attendant.
constexpr int attendant_check_interval_ms = 250;
constexpr std::size_t attendant_read_bytes = std::size_t{1} << 16U;

void tell_head(const char* name, std::string text = "") {
  os::write_all(STDOUT_FILENO, News{name, std::move(text)}.encoded());
}

/// An attendant's hold on its worker. Destroying this leaves the worker running.
class AttendedWorker {
 public:
  AttendedWorker(const std::string& tag, const std::string& access)
      : folder_(tag), log_(folder_.open_log()), orders_(folder_.open_orders()) {
    os::write_file(folder_.latest_attendant(), attendant_);
    set_access(access);
  }
  AttendedWorker(const AttendedWorker&) = delete;
  AttendedWorker& operator=(const AttendedWorker&) = delete;
  ~AttendedWorker() {
    if (process_) process_->detach();
  }

  /// Adopts the worker that runs in the folder. If there is none, it starts one if it may.
  void adopt_or_start(const std::vector<std::string>& options, bool may_start) {
    const auto options_text = config::join(options, "\n");
    const auto lock = folder_.try_lock();
    if (!lock) {
      const bool has_same_options = os::try_read_file(folder_.options()) == options_text;
      tell_head(news::running, has_same_options ? "adopted the worker that still runs there"
                                                : "adopted the worker that still runs there, which "
                                                  "keeps the options that it was started with");
      return;
    }
    if (!may_start) return;
    os::write_file(folder_.options(), options_text);
    std::string orders_for_earlier_worker;
    os::read_some(orders_.get(), orders_for_earlier_worker, attendant_read_bytes);
    std::vector<std::string> command{os::library_folder() / "rotad", "ssh-worker",
                                     "--access=" + folder_.access().string()};
    command.insert(command.end(), options.begin(), options.end());
    process_.emplace(os::ChildSetup{
        .command = command, .descriptors = {-1, -1, log_.get(), lock.get(), orders_.get()}});
    tell_head(news::running, fmt::format("started a worker, as process {}", process_->pid()));
  }

  void set_access(const std::string& access) const { os::write_file(folder_.access(), access); }
  void tell_to_leave() const { os::write_all(orders_.get(), "x"); }
  int log_descriptor() const { return log_.get(); }

  /// Passes the worker's news on to the head. Returns false if the attendant is over.
  bool report() {
    if (os::try_read_file(folder_.latest_attendant()).value_or(attendant_) != attendant_) {
      tell_head(news::replaced);
      return false;
    }
    const bool has_ended = process_ ? process_->poll().has_value() : !folder_.has_worker();
    while (os::read_some(log_.get(), unread_log_, attendant_read_bytes) > 0) {
      while (const auto line = take_line(unread_log_)) tell_head(news::log, *line);
    }
    if (has_ended) tell_head(news::ended, describe_end());
    return !has_ended;
  }

 private:
  std::string describe_end() {
    if (!process_) return "the worker has ended";
    const int status = process_->wait();
    if (status == 0) return "the worker has left";
    if (status > signal_exit_base)
      return fmt::format("the worker was killed by signal {}", status - signal_exit_base);
    return fmt::format("the worker has failed with status {}", status);
  }

  WorkerFolder folder_;
  os::Fd log_;
  os::Fd orders_;
  std::string attendant_ = std::to_string(os::random_id());
  std::optional<os::Child> process_;  ///< This is unset for an adopted worker.
  std::string unread_log_;
};

/// Carries out the head's orders.
class Attendant {
 public:
  void run() {
    const auto signals = os::catch_signals({SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGCHLD});
    tell_head(news::ready);
    while (!worker_ || worker_->report()) {
      std::array<pollfd, 3> watched{{{STDIN_FILENO, POLLIN},
                                     {signals.get(), POLLIN},
                                     {worker_ ? worker_->log_descriptor() : -1, POLLIN}}};
      poll(watched.data(), watched.size(), attendant_check_interval_ms);
      if (watched[1].revents != 0 && os::take_signal(signals) != SIGCHLD) return;
      if (watched[0].revents == 0) continue;
      if (os::read_some(STDIN_FILENO, input_, attendant_read_bytes) <= 0) return;
      while (auto order = Order::take(input_)) on_order(std::move(*order));
    }
  }

 private:
  void on_order(Order order) {
    if (order.name == order::access) {
      access_ = std::move(order.text);
      if (worker_) worker_->set_access(access_);
    } else if (order.name == order::option) {
      options_.push_back(std::move(order.text));
    } else if ((order.name == order::start || order.name == order::adopt) && !worker_) {
      worker_.emplace(order.text, access_).adopt_or_start(options_, order.name == order::start);
    } else if (order.name == order::leave && worker_) {
      worker_->tell_to_leave();
    }
  }

  std::string input_;
  std::string access_;
  std::vector<std::string> options_;
  std::optional<AttendedWorker> worker_;
};

/// Turns each byte of the pipe of orders into a TERM for this process. So an attendant needs no
/// process id, which another process could have got since.
void leave_when_ordered() {
  std::thread{[] {
    for (pollfd orders{WorkerFolder::orders_descriptor, POLLIN}; true;) {
      poll(&orders, 1, -1);
      char order = 0;
      if (read(orders.fd, &order, 1) == 1) kill(getpid(), SIGTERM);
    }
  }}.detach();
}

/// Removes the worker's folder, whether the worker returns or throws.
class WorkerFolderRemover {
 public:
  explicit WorkerFolderRemover(Path folder) : folder_(std::move(folder)) {}
  WorkerFolderRemover(const WorkerFolderRemover&) = delete;
  WorkerFolderRemover& operator=(const WorkerFolderRemover&) = delete;
  ~WorkerFolderRemover() {
    std::error_code ignored;
    if (os::leads_to(folder_, lock_)) remove_all(folder_, ignored);
  }

  /// Says whether this process has inherited the folder's lock from an attendant.
  bool holds_lock() const { return os::leads_to(folder_, lock_); }

 private:
  Path folder_;
  os::Fd lock_{WorkerFolder::lock_descriptor};
};

}  // namespace

void run_attendant() { Attendant{}.run(); }

void run_worker(const config::Options& options) {
  const Path access = options.get("access").value_or("");
  const WorkerFolderRemover remover{access.parent_path()};
  if (!remover.holds_lock())
    throw InputError("only `rota provision ssh` runs this command: use `rota worker`");
  // The signals are blocked before the thread starts, so that they wait for the worker.
  os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  leave_when_ordered();
  serve_as_worker({.instance = {.access_file = access}, .declared = prepare_worker(options)});
}

}  // namespace rota::daemon::ssh
