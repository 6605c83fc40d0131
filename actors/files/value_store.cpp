#include "actors/files/value_store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "actors/files/contents.hpp"
#include "os/files.hpp"

namespace rota::actors {
namespace {

bool set_pin(const Path& file, bool is_pinned) {
  std::error_code error;
  const auto now = std::filesystem::file_time_type::clock::now();
  last_write_time(file, is_pinned ? now + longest_pin : now, error);
  return !error;
}

bool is_there(const Path& file, const StoredValue& value) {
  std::error_code missing;
  return std::cmp_equal(file_size(file, missing), value.bytes);
}

}  // namespace

ValuesPinned pin_values(const Path& folder, const PinValues& request) {
  ValuesPinned answer;
  for (std::uint32_t place = 0; place < request.values.size(); ++place) {
    const auto& value = request.values[place];
    const auto file = folder / value.name;
    if (!is_there(file, value) || !set_pin(file, request.is_pinned))
      answer.missing.push_back(place);
  }
  return answer;
}

void write_value(const Path& folder, const WriteValue& piece, const std::stop_token& stop) {
  const auto& value = piece.value;
  const auto target = folder / value.name;
  const auto partial = folder / fmt::format("{:x}{}", piece.transfer, partial_value_extension);
  // Another client may have sent the same value, and the last piece may be a repeat.
  if (is_there(target, value) && set_pin(target, true)) {
    unlink(partial.c_str());
    return;
  }
  if (mkdir(folder.c_str(), S_IRWXU) == 0) os::sync_folder(folder.parent_path());
  try {
    const auto file = os::open_file(partial, O_WRONLY | O_CREAT);
    write_extent(file, target, piece.offset, piece.bytes);
    if (piece.offset + std::ssize(piece.bytes) < value.bytes) return;
    if (fsync(file.get()) != 0) throw_file_error("cannot write", target);
    const auto digest = read_digest(partial, FileStamp::of(file), stop);
    if (digest != value.digest || StoredValue::of_argument(digest, value.bytes).name != value.name)
      throw Error("an argument has arrived damaged");
    set_pin(partial, true);
    if (rename(partial.c_str(), target.c_str()) != 0) throw_file_error("cannot write", target);
  } catch (const Error&) {
    unlink(partial.c_str());
    throw;
  }
  os::sync_folder(folder);
}

Fetched read_value(const Path& folder, const ReadValue& request) {
  const auto path = folder / request.value.name;
  if (!os::is_taken(path))
    throw Error("its value is no longer stored: its job has been purged, or the file values/" +
                request.value.name + " was deleted");
  const auto bytes = std::min(most_value_bytes_at_once, request.value.bytes - request.offset);
  return {{read_extent(open_to_read(path), path, request.offset, bytes)}};
}

}  // namespace rota::actors
