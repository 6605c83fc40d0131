// What every rank of a child's job does: run a worker, and keep it running.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "actors/tree/supervisor.hpp"
#include "actors/worker/memory_cgroup.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "keeper/memory_watch.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_crashes = 10;
constexpr Duration crash_span = 10s;
constexpr Duration dismissal_patience = 2s;
/// A slice outlasts its parent's worker by this, so that it is the supervisor that stops it.
constexpr Duration slice_overhang = 2s;

/// The child's access file, with an address that works from here.
void write_child_access(const ChildAccess& child, const client::Destination& parent,
                        const Path& file) {
  os::write_file(file, child.file);
  const auto way_to_parent = client::locator(parent)();
  if (!child.beside_parent || !way_to_parent || !way_to_parent->is_remote()) return;
  auto access = transport::read_access(file).value_or(transport::Access{});
  const auto& known = way_to_parent->endpoint;
  access.endpoint =
      known.substr(0, known.rfind(':')) + access.endpoint.substr(access.endpoint.rfind(':'));
  transport::write_access(file, access);
}

}  // namespace

Respawned::Respawned(std::string what, Zero zero, std::function<os::Child()> start)
    : what_(std::move(what)), zero_(zero), start_(std::move(start)), process_(start_()) {}

bool Respawned::has_ended() {
  const auto status = process_->poll();
  if (!status || (status == 0 && zero_ == Zero::is_the_end) || terminated_)
    return status.has_value();
  const auto now = os::steady_time();
  restart_at_ = std::min(restart_at_, status == 0 ? now + dismissal_patience : now);
  if (now < restart_at_) return false;
  restart_at_ = endless;
  std::erase_if(crashes_, [&](Duration time) { return now - time > crash_span; });
  crashes_.push_back(now);
  if (crashes_.size() > most_crashes)
    throw Error(fmt::format("the child's {} ends again and again, with status {}", what_, *status));
  os::write_all(STDERR_FILENO,
                fmt::format("rota: the child's {} ended with status {}; starting it again\n", what_,
                            *status));
  process_.emplace(start_());
  return false;
}

void Respawned::terminate() {
  terminated_ = true;
  if (!process_->poll()) process_->signal(SIGTERM);
}

os::Child start_slice(const SupervisorSetup& setup, const std::string& instance_option,
                      const Path& log) {
  // The job's own keeper holds the whole slice to its memory. If it does that with a control group,
  // those of the tasks go inside it, so that the kernel stops a task and not the child.
  const auto own_group = own_memory_cgroup();
  const bool is_the_keepers =
      own_group == keeper::keepers_group(own_group.parent_path(), getppid());
  const auto group = is_the_keepers ? prepare_memory_cgroup({}) : Path{};
  std::vector<std::string> command{os::library_folder() / "rotad", "worker", instance_option,
                                   "--child=slice",
                                   "--cgroup=" + (group.empty() ? "none" : group.string())};
  command.insert(command.end(), setup.worker_options.begin(), setup.worker_options.end());
  command.push_back(
      "--lifetime=" +
      duration_text(setup.ends == endless
                        ? endless
                        : std::max(setup.ends - os::steady_time(), Duration{}) + slice_overhang));
  const auto file = os::open_file(log, O_WRONLY | O_CREAT | O_APPEND);
  return os::Child{{command, {-1, file.get(), file.get()}}};
}

PassingFolder::PassingFolder(const Path& parent) {
  auto name = (parent / "rota-child-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) os::throw_system_error("cannot make the folder " + name);
  path_ = name;
}

PassingFolder::~PassingFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

int supervise_other_rank(const SupervisorSetup& setup) {
  const auto signals = os::catch_signals({SIGTERM, SIGCHLD});
  const PassingFolder folder{setup.workdir};
  const auto access_file = folder.path() / "access";
  const auto parent = setup.birth.parent();
  // It waits for its access file.
  Respawned worker{"worker", Respawned::Zero::is_no_end, [&] {
                     return start_slice(setup, "--access=" + access_file.string(),
                                        folder.path() / "log");
                   }};
  std::optional<client::Client> client;
  std::string known;
  Duration pause = 5ms;
  bool had_left = false;
  for (auto ask_at = os::steady_time(); !worker.has_ended();) {
    // If it was dismissed, the child is about to end.
    const bool has_left = worker.restart_at() != endless;
    if (!std::exchange(had_left, has_left) && has_left) {
      ask_at = {};
      pause = 2ms;
    }
    if (os::steady_time() >= ask_at) {
      if (!client) client.emplace(parent, client::Client::Waits::for_ever);
      client->send(GetChildAccess{{setup.birth.row.job, setup.birth.row.attempt}});
      ask_at = endless;
    }
    std::array<pollfd, 1> watched{{{signals.get(), POLLIN}}};
    const auto reply = client->wait(
        watched, ask_at == endless ? endless : std::max(ask_at - os::steady_time(), Duration{}));
    if (watched[0].revents != 0 && os::take_signal(signals) == SIGTERM) worker.terminate();
    const auto* child = reply ? std::get_if<ChildAccess>(&*reply) : nullptr;
    if (child == nullptr) continue;

    if (child->ended) return 0;
    if (!child->file.empty() && std::exchange(known, child->file) != child->file)
      write_child_access(*child, parent, access_file);
    pause = std::min<Duration>(2 * pause, known.empty() || has_left ? 200ms : 5s);
    ask_at = os::steady_time() + pause;
  }
  return 0;
}

}  // namespace rota::actors
