// This part shows what `rota top` costs beside a large run.
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <list>
#include <thread>

#include "core/model/text.hpp"
#include "os/clocks.hpp"
#include "tests/bench/harness.hpp"

namespace rota::test {
namespace {

constexpr int watched_workers = 1'000;
constexpr int cpus_of_watched_worker = 16;

double cpu_seconds_of(pid_t process) {
  double nanoseconds = 0;
  for (const pid_t thread : os::threads_of(process))
    nanoseconds +=
        std::stod(os::try_read_file(fmt::format("/proc/{}/task/{}/schedstat", process, thread))
                      .value_or("0"));
  return nanoseconds / 1e9;
}

/// Runs `rota` on a terminal of 80 by 24, for as long as the object lives.
class OnTerminal {
 public:
  OnTerminal(const Shell& shell, const std::string& folder, const std::string& command)
      : terminal_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
    const winsize size{.ws_row = 24, .ws_col = 80};
    if (unlockpt(terminal_.get()) != 0 || ioctl(terminal_.get(), TIOCSWINSZ, &size) != 0)
      os::throw_system_error("cannot make a terminal");
    const auto inner = os::open_file(ptsname(terminal_.get()), O_RDWR | O_NOCTTY);
    auto environment = shell.environment();
    environment.insert(environment.begin(), "TERM=xterm-256color");
    began_ = os::awake_time();
    process_.emplace(os::ChildSetup{{ROTA_BIN_DIR "/rota", "--dir", folder, command},
                                    {inner.get(), inner.get(), inner.get()},
                                    environment,
                                    shell.path()});
  }

  /// Returns the seconds from the program's start until it has written that text.
  double seconds_until(std::string_view text) {
    while (written_.find(text) == std::string::npos) {
      if (os::read_some(terminal_.get(), written_, SIZE_MAX) <= 0)
        throw Error("it ended after: " + printable(written_));
    }
    return in_seconds(os::awake_time() - began_);
  }

  /// Takes what the program draws from now on, as a terminal would.
  void keep_reading() {
    reader_ = std::jthread{[this](const std::stop_token& stop) {
      for (pollfd watched{terminal_.get(), POLLIN, 0}; !stop.stop_requested();) {
        if (poll(&watched, 1, 200) > 0) os::read_some(terminal_.get(), written_, SIZE_MAX);
      }
    }};
  }

  /// Returns the share of a core that all the program's threads have used since its start.
  double share_of_a_core() {
    if (process_->poll()) throw Error("`rota top` has ended");
    return cpu_seconds_of(process_->pid()) / in_seconds(os::awake_time() - began_);
  }

 private:
  os::Fd terminal_;
  Duration began_{};
  std::optional<os::Child> process_;
  std::string written_;
  std::jthread reader_;
};

/// The heading of the jobs is drawn together with the workers and the first jobs.
constexpr std::string_view sign_of_first_screen = "NOTE";

void print_first_screen(const Shell& shell, const char* when,
                        const std::function<bool(int)>& goes_on) {
  std::vector<double> status;
  std::vector<double> top;
  for (int turns = 0; goes_on(turns); ++turns) {
    status.push_back(OnTerminal{shell, "watched", "status"}.seconds_until("Tasks"));
    top.push_back(OnTerminal{shell, "watched", "top"}.seconds_until(sign_of_first_screen));
  }
  if (top.empty()) throw Error("the run ended before anything was measured");
  fmt::print(
      "  first screen, {}: {:.1f} ms, {:.2f} x rota status ({:.1f} ms); in turn, median of {}\n",
      when, 1e3 * median_of(top), median_of(top) / median_of(status), 1e3 * median_of(status),
      top.size());
  std::ignore = std::fflush(stdout);
}

/// Every CPU has a task that goes on running, and the rest of the tasks wait.
void watch_full_workers(const char* name, const std::string& submit) {
  const Shell shell;
  const Emulated instance{shell, "watched", watched_workers, cpus_of_watched_worker};
  must(shell, submit + " | " + instance.command() + " submit --file - >/dev/null");
  const auto is_full = [&] {
    return number_after("\"running\":", must(shell, instance.command() + " status --json")) ==
           watched_workers * cpus_of_watched_worker;
  };
  if (!os::wait_until(is_full, std::chrono::seconds{120}))
    throw Error("the workers did not fill up");
  print_first_screen(shell, name, [](int turns) { return turns < 21; });
  const auto scheduler = static_cast<pid_t>(
      number_after("\"pid\":", must(shell, instance.command() + " status --json")));
  const auto percent_of_scheduler = [&] {
    constexpr int seconds = 10;
    const double before = cpu_seconds_of(scheduler);
    std::this_thread::sleep_for(std::chrono::seconds{seconds});
    return 100 * (cpu_seconds_of(scheduler) - before) / seconds;
  };
  const double alone = percent_of_scheduler();
  OnTerminal top{shell, "watched", "top"};
  top.keep_reading();
  const double watched = percent_of_scheduler();
  fmt::print(
      "  over 10 s, rota top uses {:.2f}% of a core, and the scheduler {:.2f}% in place of "
      "{:.2f}%\n",
      100 * top.share_of_a_core(), watched, alone);
}

struct WatchedRun {
  double seconds = 0;
  double share_of_a_core = 0;
};

WatchedRun run_a_million(int watchers) {
  const Shell shell;
  const Emulated instance{shell, "watched", watched_workers, cpus_of_watched_worker};
  must(shell, fmt::format("{} submit --hold --array 1-{} -- true", instance.command(), million));
  std::list<OnTerminal> tops;
  while (std::ssize(tops) < watchers) {
    tops.emplace_back(shell, "watched", "top").seconds_until(sign_of_first_screen);
    tops.back().keep_reading();
  }
  const double seconds =
      seconds_for(shell, fmt::format("{0} release 1 && {0} wait 1", instance.command()));
  return {seconds, tops.empty() ? 0 : tops.front().share_of_a_core()};
}

/// Two runs differ by more than one `top` costs. Many of them at once bring that cost out.
void print_slowdown() {
  constexpr int rounds = 12;
  constexpr std::array watchers{0, 1, 50};
  std::array<std::vector<double>, watchers.size()> seconds;
  std::vector<double> shares;
  for (std::size_t turn = 0; turn < rounds * watchers.size(); ++turn) {
    // Each round begins with another of the three.
    const auto kind = (turn + turn / watchers.size()) % watchers.size();
    const auto run = run_a_million(watchers.at(kind));
    seconds.at(kind).push_back(run.seconds);
    if (watchers.at(kind) == 1) shares.push_back(run.share_of_a_core);
  }
  for (std::size_t kind = 1; kind < watchers.size(); ++kind) {
    std::vector<double> ratios;
    std::ranges::transform(seconds.at(kind), seconds[0], std::back_inserter(ratios),
                           std::divides{});
    fmt::print(
        "  a run of empty tasks beside {} of rota top: {:.3f} x the time alone ({:.2f} s), from "
        "{:.3f} to {:.3f}; median of {} rounds\n",
        watchers.at(kind), median_of(ratios), median_of(seconds[0]), std::ranges::min(ratios),
        std::ranges::max(ratios), rounds);
  }
  fmt::print("  CPU of one rota top meanwhile: {:.2f}% of a core\n", 100 * median_of(shares));
}

}  // namespace

void measure_top() {
  fmt::print("{} tasks on {} emulated workers\n", million, watched_workers);
  watch_full_workers(
      "one sweep of long tasks",
      fmt::format(R"(echo '{{"array": "1-{}", "runtime": "1h", "time": "2h"}}')", million));
  watch_full_workers(
      "separate long jobs",
      fmt::format(R"(seq {} | sed 's/.*/{{"runtime": "1h", "time": "2h"}}/')", million));
  {
    const Shell shell;
    const Emulated instance{shell, "watched", watched_workers, cpus_of_watched_worker};
    must(shell, fmt::format("{} submit --array 1-{} -- true", instance.command(), million));
    print_first_screen(shell, "while empty tasks run flat out", [&](int) {
      return number_after("\"pending\":", must(shell, instance.command() + " status --json")) > 0;
    });
  }
  print_slowdown();
}

}  // namespace rota::test
