#include "keeper/output_file.hpp"

#include <fcntl.h>

#include "core/model/text.hpp"
#include "os/log_file.hpp"

namespace rota::keeper {

os::Fd open_output(const OutputFile& file) {
  auto opened = os::open_log(file);
  if (!opened && errno == ENOENT) {
    std::error_code error;
    std::filesystem::create_directories(Path{file.path}.parent_path(), error);
    errno = error.value();
    if (!error) opened = os::open_log(file);
  }
  if (!opened) os::throw_system_error("cannot write the output to " + in_quotes(file.path));
  fcntl(opened.get(), F_SETFL, O_APPEND);
  return opened;
}

}  // namespace rota::keeper
