#include "os/command.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "core/model/errors.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::os {
namespace {

/// Returns a file in memory with that content. Unlike a pipe, it never blocks its writer.
Fd memory_file(std::string_view content) {
  Fd file{memfd_create("stream", MFD_CLOEXEC)};
  if (!file || !write_all(file.get(), content)) throw_system_error("cannot make a file in memory");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string content_of(const Fd& file) {
  std::string content;
  lseek(file.get(), 0, SEEK_SET);
  while (read_some(file.get(), content, SIZE_MAX) > 0) {
  }
  return content;
}

/// A stand-in is a link to `rota`, or in a wheel a program in the folder of the stand-ins.
bool is_stand_in(const Path& program) {
  std::error_code error;
  const auto real = canonical(program, error);
  return real.filename() == "rota" || real.parent_path().native().ends_with("/lib/rota/slurm");
}

}  // namespace

std::optional<std::string> find_program(const std::string& name, OwnCommands stand_ins) {
  std::istringstream folders{environment_variable("PATH").value_or("/usr/bin:/bin")};
  for (std::string folder; std::getline(folders, folder, ':');) {
    const auto path = Path{folder.empty() ? "." : folder} / name;
    std::error_code error;
    if (access(path.c_str(), X_OK) != 0 || !is_regular_file(path, error)) continue;
    if (stand_ins == OwnCommands::count || name == "rota" || !is_stand_in(path)) return path;
  }
  return std::nullopt;
}

std::string output_of(Command command) {
  const auto name = command.words.at(0);
  const auto path = find_program(name, OwnCommands::do_not_count);
  if (!path) throw Error(name + " is not on the PATH (those of `rota slurm-path` do not count)");
  command.words[0] = *path;
  const auto [in, out, err] =
      std::array{memory_file(command.input), memory_file(""), memory_file("")};
  Child child{{.command = command.words,
               .descriptors = {in.get(), out.get(), err.get()},
               .environment = command.environment}};
  if (!wait_until([&] { return child.poll().has_value(); }, command.patience))
    throw Error(name + " did not answer in time");
  if (child.wait() == 0) return content_of(out);
  auto complaint = content_of(err);
  complaint.erase(complaint.find_last_not_of('\n') + 1);
  std::ranges::replace(complaint, '\n', ' ');
  throw Error(name + " failed with status " + std::to_string(child.wait()) +
              (complaint.empty() ? "" : ": " + complaint));
}

}  // namespace rota::os
