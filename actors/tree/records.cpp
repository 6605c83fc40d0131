#include "actors/tree/records.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t part_bytes = std::uintmax_t{8} << 20U;

/// Says whether a file outlasts an attempt. Those that tell who runs the instance, or how to reach
/// it, do not.
bool lasts(const Path& file) {
  static const std::set<Path> temporary{"instance", "keys", "access", "socket"};
  return !temporary.contains(file.filename()) && file.parent_path().filename() != "locks";
}

}  // namespace

std::string ChildInfo::host_to_listen_on() const {
  if (!parent().is_local())
    return transport::own_address_towards(
        client::locator(parent())().value_or(transport::Access{}));
  const auto listen = os::Folder{parent_folder}.owner().value_or(os::Folder::Owner{}).listen;
  return listen.empty() ? "127.0.0.1" : transport::HostPort::parse(listen).host;
}

std::optional<ChildInfo> ChildInfo::read(const os::Folder& folder) {
  return transport::try_decode<ChildInfo>(os::try_read_file(folder.child_info()).value_or(""));
}

void ChildInfo::write(const os::Folder& folder) const {
  os::write_file(folder.child_info(), transport::encode(*this));
}

RecordsPart read_records(const Path& folder, const std::string& name, std::uint64_t offset) {
  std::map<std::string, std::uintmax_t> sizes;
  if (fs::exists(folder)) {
    for (const auto& entry : fs::recursive_directory_iterator{folder}) {
      if (entry.is_regular_file() && lasts(entry))
        sizes[entry.path().lexically_relative(folder)] = entry.file_size();
    }
  }
  auto next = sizes.lower_bound(name);
  if (next != sizes.end() && next->first == name && offset >= next->second) ++next;
  if (next == sizes.end()) return {};
  RecordsPart part{next->first, next->first == name ? offset : 0};
  part.bytes.resize(std::min(next->second - part.offset, part_bytes));
  const auto file = os::open_file(folder / part.name, O_RDONLY);
  if (pread(file.get(), part.bytes.data(), part.bytes.size(), static_cast<off_t>(part.offset)) !=
      std::ssize(part.bytes))
    os::throw_system_error("cannot read " + (folder / part.name).string());
  return part;
}

void write_records(const Path& folder, const RecordsPart& part) {
  const Path name{part.name};
  if (name.is_absolute() || std::ranges::count(name, "..") > 0 ||
      part.name.find('\0') != std::string::npos)
    throw InputError(in_quotes(part.name) + " is no name of a child's records");
  const auto path = folder / name;
  fs::create_directories(path.parent_path());
  const auto file = os::open_file(path, O_WRONLY | O_CREAT | (part.offset == 0 ? O_TRUNC : 0));
  if (lseek(file.get(), static_cast<off_t>(part.offset), SEEK_SET) < 0 ||
      !os::write_all(file.get(), part.bytes) || fsync(file.get()) != 0)
    os::throw_system_error("cannot write " + path.string());
  if (part.offset == 0) os::sync_folder(path.parent_path());
}

}  // namespace rota::actors
