#include "actors/data/drafts.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <span>

#include "core/model/staging.hpp"
#include "os/files.hpp"

namespace rota {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;

bool is_a_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// Through links, as the task itself would have written it.
Path target_of(const Upload::Output& output) {
  Path target = output.path;
  const bool is_folder = output.entries.front().is_folder;
  if (output.path.ends_with('/') || (!is_folder && is_a_folder(target))) target /= output.name;
  std::error_code error;
  // `weakly_canonical` would stop at a link whose target is yet to be made.
  for (int links = 0; links < most_links && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  const auto real = fs::weakly_canonical(target, error);
  if (!error) target = real;
  return target;
}

void check_room_for(bool is_folder, const Path& target) {
  std::error_code error;
  const auto there = fs::status(target, error);
  if (fs::exists(there) && !(is_folder ? fs::is_directory(there) : fs::is_regular_file(there))) {
    throw Error(fmt::format("cannot put a {} at {}: something else is there",
                            is_folder ? "folder" : "file", quoted_path(target)));
  }
}

/// A folder that is there already keeps whatever the draft does not replace.
void move_into_place(const Path& draft, const Path& target, std::set<Path>& changed_folders) {
  if (is_a_folder(draft) && is_a_folder(target)) {
    const std::vector<Path> children(fs::directory_iterator{draft}, fs::directory_iterator{});
    for (const auto& child : children)
      move_into_place(child, target / child.filename(), changed_folders);
    return;
  }
  if (rename(draft.c_str(), target.c_str()) != 0) throw_file_error("cannot write", target);
  changed_folders.insert(target.parent_path());
}

void append_to(const Path& draft, const Path& target) {
  const auto from = open_to_read(draft);
  const auto to = try_open(target, O_WRONLY | O_APPEND);
  bool is_written = static_cast<bool>(to);
  for (std::string bytes; is_written && read_some(from.get(), bytes, SIZE_MAX) > 0; bytes.clear())
    is_written = write_all(to.get(), bytes);
  if (!is_written || fdatasync(to.get()) != 0) throw_file_error("cannot write", target);
}

}  // namespace

Drafts::Draft::~Draft() {
  remove_tree(path);
  unlink(ledger_entry.c_str());
}

Drafts::Drafts(const Upload& first_step, Path ledger) : ledger_(std::move(ledger)) {
  for (const auto& output : first_step.outputs) add(output, first_step.umask);
}

void Drafts::make_folders(const Path& folder, mode_t umask) {
  if (is_a_folder(folder) || folder == folder.parent_path()) return;
  make_folders(folder.parent_path(), umask);
  const mode_t mode = (ACCESSPERMS & ~umask) | S_IRWXU;
  if (mkdir(folder.c_str(), mode) == 0) chmod(folder.c_str(), mode);
  if (!is_a_folder(folder)) throw_file_error("cannot make the folder", folder);
  folders_.push_back(folder.parent_path());
}

void Drafts::add(const Upload::Output& output, mode_t umask) {
  const auto& entries = output.entries;
  const auto is_inside = [](const FileEntry& entry) { return fault_in_name(entry.name).empty(); };
  if (entries.empty() || !entries.front().name.empty() || !output.path.starts_with('/') ||
      !fault_in_name(output.name).empty() ||
      !std::all_of(entries.begin() + 1, entries.end(), is_inside))
    throw Error("an output is malformed");
  const auto target = target_of(output);
  const bool merges = is_a_folder(target);
  // Now, so that none is put in place if another cannot be.
  for (const auto& entry : std::span{entries}.first(merges ? entries.size() : 1))
    check_room_for(entry.is_folder, path_of_entry(target, entry));
  for (const auto& entry : entries) {
    if (const auto path = path_of_entry(target, entry);
        !entry.is_folder && !targets_.insert(path).second)
      throw Error("two outputs would both be " + quoted_path(path));
  }
  const auto beside = merges ? target : target.parent_path();
  make_folders(beside, umask);
  const auto name = fmt::format("{}{:016x}", draft_prefix, random_id());
  auto& draft = drafts_.emplace_back(beside / name, ledger_ / name);
  draft.target = target;
  draft.appends = output.appends;
  // At worst, a crash leaves a hidden file behind.
  if (symlink(draft.path.c_str(), draft.ledger_entry.c_str()) != 0 &&
      mkdir(ledger_.c_str(), S_IRWXU) == 0)
    std::ignore = symlink(draft.path.c_str(), draft.ledger_entry.c_str());
  for (const auto& entry : entries) {
    const auto path = path_of_entry(draft.path, entry);
    const mode_t mode = entry.mode & ACCESSPERMS;
    const bool is_made =
        entry.is_folder
            ? mkdir(path.c_str(), S_IRWXU) == 0 && chmod(path.c_str(), mode | S_IRWXU) == 0
            : static_cast<bool>(try_open(path, O_WRONLY | O_CREAT | O_EXCL));
    if (!is_made) throw_file_error("cannot write", path_of_entry(target, entry));
    entry.is_folder ? folders_.push_back(path)
                    : files_.push_back({path, path_of_entry(target, entry), entry.bytes, mode});
  }
}

void Drafts::write(const Upload::Piece& piece) const {
  if (piece.file >= files_.size()) throw Error("an output is malformed");
  const auto& [draft, target, bytes, mode] = files_[piece.file];
  if (piece.offset < 0 || piece.offset > bytes - std::ssize(piece.bytes) ||
      Digester::of(piece.bytes) != piece.digest)
    throw Error("a piece of " + quoted_path(target) + " has arrived damaged");
  const auto file = try_open(draft, O_WRONLY);
  if (!file) throw_file_error("cannot write", target);
  write_extent(file, target, piece.offset, piece.bytes);
}

void Drafts::make_durable() const {
  // For so many, one flush of the whole file system is quicker.
  constexpr std::size_t many_files = 64;
  const bool are_many = files_.size() >= many_files;
  for (const auto& [draft, target, bytes, mode] : files_) {
    const auto file = try_open(draft, O_RDONLY);
    if (!file || (!are_many && fsync(file.get()) != 0)) throw_file_error("cannot write", target);
    if (Stamp::of(file).bytes != bytes)
      throw Error(quoted_path(target) + " has arrived incomplete");
    fchmod(file.get(), mode);  // Some file systems have no modes.
  }
  if (!are_many) std::ranges::for_each(folders_, sync_folder);
  std::set<dev_t> flushed;
  for (const auto& draft : drafts_) {
    if (!are_many) break;
    const auto folder = open_to_read(draft.path.parent_path());
    if (flushed.insert(Stamp::of(folder).device).second && syncfs(folder.get()) != 0)
      throw_file_error("cannot write", draft.target);
  }
}

void Drafts::put_in_place(std::set<Path>& changed_folders) {
  if (is_in_place_) return;
  for (const auto& draft : drafts_) {
    std::error_code ignored;
    draft.appends&& fs::exists(draft.target, ignored)
        ? append_to(draft.path, draft.target)
        : move_into_place(draft.path, draft.target, changed_folders);
  }
  is_in_place_ = true;
}

void Drafts::remove_leftovers(const Path& ledger) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator{ledger, error}) {
    const auto draft = fs::read_symlink(entry, error);
    if (draft.filename().string().starts_with(draft_prefix)) remove_tree(draft);
    fs::remove(entry, error);
  }
}

}  // namespace rota
