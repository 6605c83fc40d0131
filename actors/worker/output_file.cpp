#include "actors/worker/output_file.hpp"

#include <fcntl.h>

#include "core/model/text.hpp"

namespace rota {

Fd open_output(const OutputFile& file) {
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | (file.truncate ? O_TRUNC : 0);
  constexpr mode_t mode = 0666;
  // Without blocking, in case it is a FIFO that nobody reads.
  auto opened = try_open(file.path, flags | O_NONBLOCK, mode);
  if (!opened && errno == ENOENT) {
    std::error_code error;
    std::filesystem::create_directories(Path{file.path}.parent_path(), error);
    errno = error.value();
    if (!error) opened = try_open(file.path, flags | O_NONBLOCK, mode);
  }
  if (!opened) throw_system_error("cannot write the output to " + in_quotes(file.path));
  fcntl(opened.get(), F_SETFL, O_APPEND);
  return opened;
}

}  // namespace rota
