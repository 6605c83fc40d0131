#include "cli/commands/private_instance.hpp"

#include <cstdlib>

#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

Path make_private_folder() {
  const Path parent = os::environment_variable("TMPDIR").value_or("/tmp");
  std::error_code ignored;  // `mkdtemp` reports a failure.
  std::filesystem::create_directories(parent, ignored);
  auto name = (parent / "rota-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) os::throw_system_error("cannot make the folder " + name);
  return os::Folder{name}.path();
}

}  // namespace

bool names_an_instance(const Invocation& call) {
  return call.options.has("dir") || call.options.has("access") || call.options.has("at");
}

bool wants_private_instance(const Invocation& call) {
  if (call.options.has("private")) {
    if (names_an_instance(call)) throw InputError("give --private or name an instance, not both");
    return true;
  }
  if (names_an_instance(call)) return false;
  if (const auto named = os::environment_variable("ROTA_DIR")) {
    // Under another private run, this job would wait for a CPU that its own caller holds.
    std::error_code ignored;
    return std::filesystem::exists(os::Folder{*named}.private_mark(), ignored);
  }
  const bool has_home =
      os::environment_variable("XDG_STATE_HOME") || os::environment_variable("HOME");
  return !has_home || !(os::Folder{os::Folder::default_path()}.is_running());
}

PrivateInstance::PrivateInstance()
    : destination_{.folder = make_private_folder()},
      starter_({"start", "--dir", destination_.folder}, InstanceStarter::Kind::private_run) {
  if (starter_.await_ready(os::Folder{destination_.folder}) != 0)
    throw Error("the private instance did not start");
}

}  // namespace rota::cli
