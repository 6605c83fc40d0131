#include "daemon/instance/child_processes.hpp"

#include <fcntl.h>

#include <csignal>

#include "actors/tree/child_folders.hpp"
#include "os/fd.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

class ChildProcess : public actors::SchedulerProcess {
 public:
  explicit ChildProcess(const os::Folder& folder) : log_(folder.log()), process_(start(folder)) {
    lifeline_.read.close();
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() override {
    lifeline_.write.close();
    os::wait_until([&] { return process_.poll().has_value(); }, std::chrono::seconds{2});
  }

  std::optional<Exit> poll() override {
    const auto status = process_.poll();
    if (!status) return std::nullopt;
    if (*status == 0) return Exit{};
    constexpr std::size_t most_bytes = 1000;
    const auto line = os::last_line_of(log_);
    return Exit{*status, line.substr(line.size() - std::min(line.size(), most_bytes))};
  }
  void let_go() override { lifeline_.write.close(); }
  void kill() override { process_.signal(SIGKILL); }

 private:
  os::Child start(const os::Folder& folder) const {
    const auto log = os::open_file(log_, O_WRONLY | O_CREAT | O_APPEND);
    return os::Child{
        {.command = {os::library_folder() / "rotad", "start", "--dir=" + folder.path().string(),
                     "--child=nested", "--no-worker", "--take-over"},
         .descriptors = {-1, -1, log.get(), lifeline_.read.get()}}};
  }

  Path log_;
  os::Pipe lifeline_ = os::make_pipe();
  os::Child process_;
};

}  // namespace

actors::StartScheduler start_child_processes(Site site, Path root_folder) {
  return [site = std::move(site), root_folder = std::move(root_folder)](const ChildRow& child) {
    actors::prepare_child_folder(site, root_folder, child);
    return std::make_unique<ChildProcess>(os::Folder{site.folder}.child(child.job));
  };
}

}  // namespace rota::daemon
