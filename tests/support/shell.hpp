#pragma once

#include <map>
#include <string>

#include "os/process.hpp"

namespace rota::test {

/// Makes a new folder, and removes it when the object ends.
class Scratch {
 public:
  /// The folder is inside `preferred` if that is writable, and otherwise in the temporary folder.
  explicit Scratch(const Path& preferred = {});
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const Path& path() const { return path_; }
  void write(const Path& name, std::string_view content) const;
  /// Returns an empty string if there is no such file.
  std::string read(const Path& name) const;
  bool has(const Path& name) const { return std::filesystem::exists(path_ / name); }

 private:
  Path path_;
};

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs bash in a scratch folder, with the built `rota` on the PATH and nothing of the user's own.
/// `$ROTA_DIR` is `instance` in that folder.
class Shell : public Scratch {
 public:
  Shell();

  std::vector<std::string> environment() const;
  Finished run(const std::string& script) const;
  /// The script's last command should be an `exec`. Its output goes to the file `log`.
  os::Child start(const std::string& script, const Path& log = "background.log") const;

 private:
  os::Child spawn(const std::string& script, const Path& out, const Path& err) const;
};

/// Returns the live processes below this one. A `Shell` makes this process a subreaper, so daemons
/// are among them.
std::vector<pid_t> living_descendants();
bool is_alive(pid_t process);

}  // namespace rota::test
