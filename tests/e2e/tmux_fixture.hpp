#pragma once

#include <fmt/format.h>

#include "tests/e2e/fixture.hpp"

namespace rota::test {

/// Gives a test a real terminal, which has a shell with the prompt `ready$`.
class InTmux : public Instance {
 protected:
  void SetUp() override {
    write("shellrc", "PS1='ready$ '\n");
    tmux("new-session -d -x 80 -y 24 'env -u TMUX bash --rcfile shellrc'");
    await_screen("ready$");
    type("stty -g >modes.before");
    await("the terminal's modes", [&] { return read("modes.before").ends_with('\n'); });
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << "The screen:\n" << screen() << '\n';
    tmux("kill-server");
    Instance::TearDown();
  }

  std::string tmux(const std::string& arguments) const {
    return ok("LC_ALL=C.UTF-8 tmux -S tmux.socket -f /dev/null " + arguments);
  }
  void press(const std::string& keys) const { tmux("send-keys " + keys); }
  /// Types the line, and then Enter.
  void type(const std::string& line) const {
    write("typed", line);
    tmux(R"sh(send-keys -l -- "$(cat typed)")sh");
    press("Enter");
  }
  void resize(int columns, int rows) const {
    tmux(fmt::format("resize-window -x {} -y {}", columns, rows));
  }

  std::string screen() const { return tmux("capture-pane -p"); }
  /// Waits until the screen matches the extended regular expression, and returns it.
  std::string await_match(const std::string& pattern) const {
    std::string text;
    await_on_screen(
        pattern, [&] { return testing::Value(text = screen(), testing::ContainsRegex(pattern)); });
    return text;
  }
  void await_screen(const std::string& text) const {
    await_on_screen(text, [&] { return screen().find(text) != std::string::npos; });
  }

  /// Returns the process that the terminal's shell has started.
  pid_t foreground_process() const {
    return os::children_of(std::stoi(tmux("display-message -p '#{pane_pid}'"))).at(0);
  }

  /// Waits for the shell, and checks the last command's exit status and the terminal's state.
  void expect_terminal_back(int status) const {
    await("the first screen and its cursor",
          [&] { return tmux("display-message -p '#{alternate_on}#{cursor_flag}'") == "01"; });
    await_match("ready\\$\n*$");
    ok("rm -f status.after");
    type("last=$?; stty -g >modes.after; echo $last >status.after");
    EXPECT_EQ(await_file("status.after"), status);
    EXPECT_EQ(read("modes.after"), read("modes.before"));
  }

 private:
  void await_on_screen(const std::string& what, const std::function<bool()>& condition) const {
    if (!os::wait_until(condition, 40s)) throw Error("the screen lacks " + what + ":\n" + screen());
  }
};

}  // namespace rota::test
