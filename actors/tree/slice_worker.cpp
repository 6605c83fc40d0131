#include "actors/tree/slice_worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "actors/worker/memory_cgroup.hpp"
#include "core/model/text.hpp"
#include "keeper/memory_watch.hpp"
#include "os/system.hpp"

namespace rota::actors {

os::Child start_slice_worker(const SupervisorSetup& setup, const std::string& instance_option,
                             const Path& log) {
  // The job's own keeper holds the whole slice to its memory. If it does that with a control group,
  // the groups of the tasks go inside that one, so that the kernel stops a task and not the child.
  const auto own_group = own_memory_cgroup();
  const bool is_the_keepers =
      own_group == keeper::keepers_group(own_group.parent_path(), getppid());
  const auto group = is_the_keepers ? prepare_memory_cgroup({}) : Path{};
  std::vector<std::string> command{os::library_folder() / "rotad", "worker", instance_option,
                                   "--child=slice",
                                   "--cgroup=" + (group.empty() ? "none" : group.string())};
  command.insert(command.end(), setup.worker_options.begin(), setup.worker_options.end());
  // The worker outlasts the parent's worker by this, so that it is the supervisor that stops it.
  constexpr Duration margin = std::chrono::seconds{2};
  const auto lifetime = setup.ends == endless
                            ? endless
                            : std::max(setup.ends - os::awake_time(), Duration{}) + margin;
  command.push_back("--lifetime=" + duration_text(lifetime));
  const auto file = os::open_file(log, O_WRONLY | O_CREAT | O_APPEND);
  return os::Child{{.command = command, .descriptors = {-1, file.get(), file.get()}}};
}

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

}  // namespace rota::actors
