#include "os/spawn.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <memory>

namespace rota::os {

#if __GLIBC_PREREQ(2, 34)

int spawn_process(const SpawnPlan& plan, pid_t& process) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : plan.sources) {
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
  if (plan.cwd != nullptr) posix_spawn_file_actions_addchdir_np(&actions, plan.cwd);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawn(&process, plan.arguments[0], &actions, &attributes, plan.arguments,
                                plan.variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

#else

// An older `posix_spawn` cannot close unknown descriptors or change the folder, so this code does
// its work. The new process shares the caller's memory until it calls exec, and must not allocate.
namespace {

struct Spawning {
  const SpawnPlan& plan;
  int error = 0;  ///< The new process writes this.
};

bool close_descriptors_from(int first) {
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return false;
  alignas(dirent64) std::array<char, 4096> entries;
  for (;;) {
    const auto size = syscall(SYS_getdents64, folder, entries.data(), entries.size());
    if (size <= 0) return size == 0;
    for (const char* next = entries.data(); next < entries.data() + size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(next);
      int descriptor = -1;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), descriptor);
      if (descriptor >= first && descriptor != folder) close(descriptor);
      next += entry->d_reclen;
    }
  }
}

bool arrange_descriptors(const std::vector<int>& sources) {
  int target = 0;
  for (const int source : sources) {
    if (source >= 0) {
      if (dup2(source, target) < 0) return false;
    } else {
      // The lower numbers are all in use, so the new descriptor gets this one.
      close(target);
      if (open("/dev/null", O_RDWR) != target) return false;
    }
    ++target;
  }
  // This leaves a number for the list of descriptors, even if the caller is at its limit.
  close(target);
  return close_descriptors_from(target);
}

int become_child(void* argument) {
  auto& spawning = *static_cast<Spawning*>(argument);
  const auto& plan = spawning.plan;
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  if (setsid() >= 0 && arrange_descriptors(plan.sources) &&
      (plan.cwd == nullptr || chdir(plan.cwd) == 0)) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    execve(plan.arguments[0], plan.arguments, plan.variables);
  }
  spawning.error = errno;
  _exit(1);
}

}  // namespace

int spawn_process(const SpawnPlan& plan, pid_t& process) {
  constexpr std::size_t stack_bytes = std::size_t{64} << 10U;
  const auto stack = std::make_unique_for_overwrite<char[]>(stack_bytes);
  // None of the caller's signal handlers may run in the new process.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  Spawning spawning{.plan = plan};
  const pid_t child =
      clone(become_child, stack.get() + stack_bytes, CLONE_VM | CLONE_VFORK | SIGCHLD, &spawning);
  const int error = child < 0 ? errno : spawning.error;
  if (error == 0) {
    process = child;
  } else if (child > 0) {
    waitpid(child, nullptr, 0);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

#endif

}  // namespace rota::os
