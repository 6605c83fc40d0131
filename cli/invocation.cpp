#include "cli/invocation.hpp"

#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

bool is_only_for_a_root(std::string_view command) {
  return command == "start" || command == "worker" || command.starts_with("provision ") ||
         command == "instances";
}

}  // namespace

client::Destination Invocation::destination() const {
  const auto folder = options.get("dir");
  const auto access = options.get("access");
  if (folder && access) throw InputError("give --dir or --access, not both");
  if (folder == "" || access == "") throw InputError("--dir and --access need a path");
  auto at = options.get("at").value_or("");
  if (options.has("at") && at.empty()) throw InputError("--at needs a path, such as /a/b");
  if (!at.empty() && is_only_for_a_root(command)) {
    if (at != "/")
      throw InputError("`rota " + command +
                       "` takes no --at: a child is started by `rota nest`, and its workers are "
                       "slices of its parent's");
    at.clear();
  }
  if (access) return client::Destination::of_access_file(*access).at_path(at);
  if (folder) return {.folder = os::Folder{Path{*folder}}.path(), .at = at, .records = records};
  auto usual = client::Destination::from_environment();
  // Inside a task, these commands must not take the worker's access file for the task's instance.
  if (is_only_for_a_root(command)) return {.folder = usual.folder};
  usual.records = records;
  return usual.at_path(at);
}

}  // namespace rota::cli
