#include "actors/worker/memory_cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "keeper/memory_group.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

constexpr const char* cgroup_leaf = "rota-processes";

std::vector<std::string> words_in_cgroup_file(const Path& file) {
  std::istringstream text{os::try_read_file(file).value_or("")};
  return {std::istream_iterator<std::string>{text}, std::istream_iterator<std::string>{}};
}

bool lists_memory(const Path& file) {
  return std::ranges::count(words_in_cgroup_file(file), "memory") > 0;
}

bool is_cgroup_v1(const Path& group) {
  return access((group / "memory.limit_in_bytes").c_str(), F_OK) == 0;
}

bool limits_its_children(const Path& group) {
  return is_cgroup_v1(group) || lists_memory(group / "cgroup.subtree_control");
}

bool could_limit_its_children(const Path& group) {
  if (access(group.c_str(), W_OK) != 0) return false;
  return is_cgroup_v1(group) || (lists_memory(group / "cgroup.controllers") &&
                                 access((group / "cgroup.procs").c_str(), W_OK) == 0);
}

/// Returns whether the process is not one of Rota's. A process that has ended does not count.
bool runs_another_program(const std::string& process) {
  std::error_code gone;
  const auto program = std::filesystem::read_symlink("/proc/" + process + "/exe", gone);
  if (gone) return gone != std::errc::no_such_file_or_directory;
  const auto library = os::library_folder();
  return program.parent_path() != library &&
         program != library.parent_path().parent_path() / "bin" / "rota";
}

/// Nothing can join a group once its children have the controller, which could break whoever
/// manages it. So Rota divides only a group that systemd has delegated, or that it has to itself.
bool may_divide(const Path& group) {
  return getxattr(group.c_str(), "user.delegate", nullptr, 0) > 0 ||
         std::ranges::none_of(words_in_cgroup_file(group / "cgroup.procs"), runs_another_program);
}

bool enable_memory_for_children(const Path& group) {
  // A process that forks while it is moved can leave its child behind.
  constexpr int most_rounds = 5;
  for (int round = 0; round < most_rounds; ++round) {
    if (keeper::write_to_cgroup(group / "cgroup.subtree_control", "+memory")) return true;
    if (errno != EBUSY) return false;
    mkdir((group / cgroup_leaf).c_str(), S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
    for (const auto& process : words_in_cgroup_file(group / "cgroup.procs"))
      keeper::write_to_cgroup(group / cgroup_leaf / "cgroup.procs", process);
  }
  return false;
}

/// Keepers that were killed with their worker have left their groups behind.
void remove_groups_of_dead_keepers(const Path& parent) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{parent, error}) {
    const auto name = entry.path().filename().string();
    const auto keeper = config::whole_number(name.substr(name.find('-') + 1));
    if (keeper && entry.path() == keeper::keepers_group(parent, static_cast<pid_t>(*keeper)) &&
        access(("/proc/" + std::to_string(*keeper)).c_str(), F_OK) != 0) {
      keeper::remove_control_group(entry);
    }
  }
}

[[noreturn]] void refuse_cgroup(const Path& group) {
  throw InputError(
      "--cgroup " + in_quotes(group.string()) +
      " is not a writable control group whose children can have the memory controller");
}

}  // namespace

Path own_memory_cgroup() {
  Path group;
  const auto membership = os::try_read_file("/proc/self/cgroup").value_or("");
  for (const auto line : config::split(membership, '\n')) {
    const auto fields = config::split(line, ':');  // A line reads NUMBER:CONTROLLERS:GROUP.
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    group = Path{"/sys/fs/cgroup"} / fields[1] / Path{fields[2]}.relative_path();
    if (fields[1] == "memory") break;  // If v1 has the controller, v2 cannot have it.
  }
  return group.filename() == cgroup_leaf ? group.parent_path() : group;
}

Path find_memory_cgroup(const config::Declared& declared) {
  if (declared.cgroup) {
    if (!declared.cgroup->empty() && !could_limit_its_children(*declared.cgroup))
      refuse_cgroup(*declared.cgroup);
    return *declared.cgroup;
  }
  auto group = own_memory_cgroup();
  if (!could_limit_its_children(group) || (!limits_its_children(group) && !may_divide(group)))
    return {};
  return group;
}

Path prepare_memory_cgroup(const config::Declared& declared) {
  auto group = find_memory_cgroup(declared);
  if (group.empty()) return group;
  if (!limits_its_children(group) && !enable_memory_for_children(group)) {
    if (declared.cgroup) refuse_cgroup(group);
    return {};
  }
  remove_groups_of_dead_keepers(group);
  return group;
}

std::string memory_method_of(const Path& group) {
  if (group.empty()) return "polling";
  return is_cgroup_v1(group) ? "cgroup v1" : "cgroup v2";
}

}  // namespace rota::actors
