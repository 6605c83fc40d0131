#pragma once

#include <list>
#include <nlohmann/json.hpp>

#include "os/system.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {

#ifdef ROTA_SANITIZE
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

using namespace std::chrono_literals;
using Json = nlohmann::json;

/// Drives the built program through a shell. No process may be left when the test ends.
///
/// `./gate NAME` is a task that appends its pid to the file NAME, prints `before`, waits until the
/// test opens the gate, prints `after`, and exits with the code that the test gives.
class Program : public testing::Test, public Shell {
 protected:
  Program();
  void TearDown() override;

  /// Runs a script that must succeed, and returns its output without the last newline.
  std::string ok(const std::string& script) const;
  /// Runs a script that must fail with that status and print no data, and returns its stderr.
  std::string fails(int status, const std::string& script) const;
  /// Returns what `rota ARGUMENTS --json` prints.
  std::vector<Json> lines(const std::string& arguments) const;
  Json task(const std::string& id) const { return lines("show " + id).at(0); }
  Json status() const { return lines("status").at(0); }
  /// Returns one field of each task that `rota jobs ARGUMENTS` lists.
  std::vector<std::string> column(const std::string& field, const std::string& arguments) const;

  /// Fails the test if the condition does not come true.
  static void await(const std::string& what, const std::function<bool()>& condition);
  void await_state(const std::string& id, const std::string& state) const;
  /// Returns the pid that is first in the file.
  pid_t await_file(const std::string& name) const;
  void open_gate(const std::string& name, int exit_code = 0) const;
  static void kill_and_await(pid_t process);
  os::Child& in_background(const std::string& script, const Path& log = "background.log");

 private:
  std::list<os::Child> background_;
};

enum class Layout { one_process, split, tcp };
std::ostream& operator<<(std::ostream& stream, Layout layout);

/// Runs a test against each layout. Over TCP there are always two workers, w1 and w2; else only w1.
class Instance : public Program, public testing::WithParamInterface<Layout> {
 protected:
  void start(const std::string& worker_options = "--cpus 2", const std::string& options = "");
  /// Does the same as `start`, and drains the second worker if there is one.
  void start_one(const std::string& worker_options, const std::string& options = "");
  /// Runs `rota start` again on the same folder.
  void restart();
  os::Child& add_worker(const std::string& name, const std::string& options);
  pid_t pid_of_worker(const std::string& name) const;
  void kill_scheduler() const { kill_and_await(lines("status").at(0).at("pid")); }

 private:
  std::string start_command_;
};

}  // namespace rota::test
