// `rota top`.
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "cli/command_specs.hpp"
#include "client/stopped_instance.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"
#include "top/screen.hpp"
#include "top/view.hpp"

namespace rota::top {
namespace {

/// Returns the exit status.
int show_until_closed(const Screen& screen, View& view, Watcher& watcher, const os::Fd& signals) {
  while (!view.is_closed()) {
    watcher.wish_for(view.wish());
    screen.draw(view.lines());
    std::array watched{pollfd{signals.get(), POLLIN, 0}, pollfd{STDIN_FILENO, POLLIN, 0},
                       pollfd{watcher.descriptor(), POLLIN, 0}};
    poll(watched.data(), watched.size(), -1);
    if ((watched[1].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0)
      return signal_exit_base + SIGHUP;
    if (watched[0].revents != 0) {
      const int signal = os::take_signal(signals);
      if (signal != SIGWINCH && signal != SIGTSTP) return signal_exit_base + signal;
      if (signal == SIGTSTP) screen.suspend();
      screen.on_resize();
      view.on_resize(screen.size());
    }
    // The keys come before the news, since they are about the screen that the user has seen.
    for (auto key = screen.next_key(); key && !view.is_closed(); key = screen.next_key()) {
      if (auto request = view.on_key(*key))
        watcher.act(view.wish().destination, std::move(*request));
    }
    view.on_news(watcher.take_news());
  }
  return 0;
}

int watch(const cli::Invocation& call) {
  if (call.json()) throw InputError("`rota top` draws a screen: for JSON, see `rota jobs --json`");
  const auto instance = call.destination();
  client::check_reachable(instance);
  if (client::has_only_records(instance)) client::throw_not_running(os::Folder{instance.folder});
  const auto signals = os::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH});
  const Screen screen;
  View view{instance, screen.size()};
  // The watcher must outlive this function, because its thread does.
  static Watcher watcher{view.wish()};
  return show_until_closed(screen, view, watcher, signals);
}

}  // namespace
}  // namespace rota::top

int main(int argc, char** argv) {
  // No destructor may run under the watcher's thread.
  std::quick_exit(rota::cli::run_program(argc, argv, rota::top::watch));
}
