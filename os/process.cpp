#include "os/process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>

#include "core/model/assert.hpp"
#include "core/model/attempt.hpp"
#include "os/files.hpp"
#include "os/spawn.hpp"

namespace rota::os {
namespace {

/// Calls `visit` with the path of each entry of the folder whose name is a number. It ignores
/// errors, because the entries of /proc come and go.
template <class Visitor>
void for_each_numbered(const Path& folder, Visitor visit) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error)) {
    if (std::isdigit(entry->path().filename().c_str()[0]) != 0) visit(entry->path());
  }
}

pid_t parse_pid(const char* text, char** rest = nullptr) {
  return static_cast<pid_t>(std::strtol(text, rest, 10));
}

/// Finds a process's children through the kernel's lists of them. If the kernel has no such lists,
/// it scans all processes once.
class ProcessTree {
 public:
  ProcessTree() {
    static const bool has_lists = access("/proc/thread-self/children", R_OK) == 0;
    if (has_lists) return;
    scanned_.emplace();
    for_each_numbered("/proc", [&](const Path& process) {
      const auto stat = try_read_file(process / "stat").value_or("");
      // The process's state and its parent follow its name.
      const auto name_end = stat.rfind(") ");
      if (name_end != std::string::npos && name_end + 4 < stat.size()) {
        (*scanned_)[parse_pid(&stat[name_end + 4])].push_back(parse_pid(stat.c_str()));
      }
    });
  }

  void add_children(pid_t parent, std::vector<pid_t>& to) {
    if (scanned_) {
      const auto& children = (*scanned_)[parent];
      to.insert(to.end(), children.begin(), children.end());
      return;
    }
    for_each_numbered("/proc/" + std::to_string(parent) + "/task", [&](const Path& thread) {
      auto list = try_read_file(thread / "children").value_or("");
      char* rest = list.data();
      while (const pid_t child = parse_pid(rest, &rest)) to.push_back(child);
    });
  }

 private:
  std::optional<std::map<pid_t, std::vector<pid_t>>> scanned_;
};

}  // namespace

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Child::Child(const ChildSetup& setup) {
  ROTA_ASSERT(!setup.command.empty());
  const auto arguments = c_strings(setup.command);
  const auto environment = setup.environment ? c_strings(*setup.environment) : std::vector<char*>{};
  SpawnPlan plan{.arguments = arguments.data(),
                 .variables = setup.environment ? environment.data() : environ,
                 .cwd = setup.cwd.empty() ? nullptr : setup.cwd.c_str()};
  // Each source is first copied to a high number, so that none is overwritten before it is used.
  const int count = static_cast<int>(setup.descriptors.size());
  std::vector<Fd> copies;
  for (const int source : setup.descriptors) {
    if (source >= 0 && !copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count)))
      throw_system_error("cannot start " + setup.command[0]);
    plan.sources.push_back(source < 0 ? -1 : copies.back().get());
  }
  if (const int error = spawn_process(plan, pid_); error != 0) {
    errno = error;
    throw_system_error("cannot start " + setup.command[0]);
  }
}

Child::~Child() {
  if (pid_ == 0 || status_) return;
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  if (pid_ > 0 && !status_) kill(pid_, number);
}

std::optional<int> Child::reap(int flags) {
  if (status_ || pid_ == 0) return status_;
  int status = 0;
  pid_t result = 0;
  do {
    result = waitpid(pid_, &status, flags);
  } while (result < 0 && errno == EINTR);
  if (result != 0) status_ = result > 0 ? exit_code_of(status) : -1;
  return status_;
}

int Child::wait() { return reap(0).value_or(-1); }

std::optional<int> Child::poll() { return reap(WNOHANG); }

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? signal_exit_base + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  for_each_numbered("/proc/" + std::to_string(process) + "/task", [&](const Path& thread) {
    threads.push_back(parse_pid(thread.filename().c_str()));
  });
  return threads;
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  ProcessTree{}.add_children(parent, children);
  return children;
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  ProcessTree tree;
  std::vector<pid_t> descendants;
  tree.add_children(ancestor, descendants);
  for (std::size_t next = 0; next < descendants.size(); ++next) {
    tree.add_children(descendants[next], descendants);
  }
  return descendants;
}

}  // namespace rota::os
