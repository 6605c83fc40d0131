#include "tests/support/shell.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::test {

Scratch::Scratch(const Path& preferred) {
  const auto parent =
      access(preferred.c_str(), W_OK) == 0 ? preferred : std::filesystem::temp_directory_path();
  auto name = (parent / "rota-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) os::throw_system_error("cannot make " + name);
  path_ = std::filesystem::canonical(name);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Scratch::write(const Path& name, std::string_view content) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  os::write_all(os::open_file(path_ / name, O_WRONLY | O_CREAT | O_TRUNC).get(), content);
}

std::string Scratch::read(const Path& name) const {
  return os::try_read_file(path_ / name).value_or("");
}

Shell::Shell() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::filesystem::create_directories(path() / "tmp");
}

std::vector<std::string> Shell::environment() const {
  const auto here = path().string();
  return {"PATH=" + std::string{ROTA_BIN_DIR} + ":/usr/bin:/bin", "HOME=" + here,
          "TMPDIR=" + here + "/tmp", "ROTA_DIR=" + here + "/instance", "LC_ALL=C",
          // Tests that run side by side make up GPUs of the same names, and must not share locks.
          "ROTA_GPU_SCOPE=" + here,
          // Without a configuration, Slurm's own commands would look for a cluster in DNS.
          "SLURM_CONF=/dev/null"};
}

os::Child Shell::spawn(const std::string& script, const Path& out, const Path& err) const {
  const auto out_file = os::open_file(path() / out, O_WRONLY | O_CREAT | O_APPEND);
  const auto err_file = os::open_file(path() / err, O_WRONLY | O_CREAT | O_APPEND);
  return os::Child{
      {{"/bin/bash", "-c", script}, {-1, out_file.get(), err_file.get()}, environment(), path()}};
}

Finished Shell::run(const std::string& script) const {
  for (const char* name : {".out", ".err"}) std::filesystem::remove(path() / name);
  const int status = spawn(script, ".out", ".err").wait();
  return {status, read(".out"), read(".err")};
}

os::Child Shell::start(const std::string& script, const Path& log) const {
  return spawn(script, log, log);
}

bool is_alive(pid_t process) {
  const auto folder = "/proc/" + std::to_string(process);
  const auto status = os::try_read_file(folder + "/status").value_or("");
  // Its first thread can be a zombie while the others are still on their way out.
  const bool is_zombie = status.find("State:\tZ") != std::string::npos &&
                         status.find("Threads:\t1\n") != std::string::npos;
  const bool is_being_reaped = status.find("State:\tX") != std::string::npos ||
                               status.find("Threads:\t0\n") != std::string::npos;
  return !status.empty() && !is_zombie && !is_being_reaped;
}

std::vector<pid_t> living_descendants() {
  // A scan misses a process whose parent dies under it, so "none" counts only if the next agrees.
  for (auto seen = os::descendants_of(getpid());;) {
    auto living = seen;
    std::erase_if(living, [](pid_t process) { return !is_alive(process); });
    if (!living.empty()) return living;
    auto again = os::descendants_of(getpid());
    if (again == seen) return living;
    seen = std::move(again);
  }
}

}  // namespace rota::test
