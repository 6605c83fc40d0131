#include "actors/files/pending_outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <span>

#include "core/model/staging.hpp"
#include "os/files.hpp"
#include "os/log_file.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

bool is_a_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// Returns where the output goes. Links are followed, as if the task had written the file itself.
Path target_of(const Upload::Output& output) {
  Path target = output.path;
  const bool is_folder = output.entries.front().is_folder;
  if (output.path.ends_with('/') || (!is_folder && is_a_folder(target))) target /= output.name;
  target = os::real_path_of(target);
  if (!target.has_filename()) target = target.parent_path();
  // An unfinished output goes beside its target. If the target is `.` or its parent folder cannot
  // be written, the output goes inside the target instead.
  const bool has_no_place_beside =
      output.kind == Upload::Output::Kind::unfinished && is_a_folder(target) &&
      (Path{output.path}.filename() == "." || access(target.parent_path().c_str(), W_OK) != 0);
  return has_no_place_beside ? target / output.name : target;
}

void check_room_for(bool is_folder, const Path& target) {
  std::error_code error;
  const auto there = fs::status(target, error);
  if (fs::exists(there) && !(is_folder ? fs::is_directory(there) : fs::is_regular_file(there))) {
    throw Error(fmt::format("cannot put a {} at {}: something else is there",
                            is_folder ? "folder" : "file", quoted_path(target)));
  }
}

/// Renames a partial output. A folder that is there already keeps whatever the output does not
/// replace.
void move_into_place(const Path& partial, const Path& target, std::set<Path>& changed_folders) {
  if (is_a_folder(partial) && is_a_folder(target)) {
    const std::vector<Path> children(fs::directory_iterator{partial}, fs::directory_iterator{});
    for (const auto& child : children)
      move_into_place(child, target / child.filename(), changed_folders);
    return;
  }
  if (rename(partial.c_str(), target.c_str()) != 0) throw_file_error("cannot write", target);
  changed_folders.insert(target.parent_path());
}

bool have_same_content(const Path& one, const Path& other) {
  const auto bytes = fs::file_size(one);
  return bytes == fs::file_size(other) &&
         count_equal_bytes(one, other, 0) == static_cast<std::int64_t>(bytes);
}

}  // namespace

PendingOutputs::PartialOutput::~PartialOutput() {
  os::remove_tree(path);
  unlink(link.c_str());
}

PendingOutputs::PendingOutputs(const Upload& first_step, Path links_folder)
    : links_folder_(std::move(links_folder)),
      writer_(first_step.writer),
      resume_key_(first_step.resume_key) {
  for (const auto& output : first_step.outputs) add(output, first_step.umask);
}

void PendingOutputs::make_folders(const Path& folder, mode_t umask) {
  if (is_a_folder(folder) || folder == folder.parent_path()) return;
  make_folders(folder.parent_path(), umask);
  const mode_t mode = (ACCESSPERMS & ~umask) | S_IRWXU;
  if (mkdir(folder.c_str(), mode) == 0) chmod(folder.c_str(), mode);
  if (!is_a_folder(folder)) throw_file_error("cannot make the folder", folder);
  folders_.push_back(folder.parent_path());
}

void PendingOutputs::add(const Upload::Output& output, mode_t umask) {
  const auto& entries = output.entries;
  const auto is_inside = [](const FileEntry& entry) { return fault_in_name(entry.name).empty(); };
  if (entries.empty() || !entries.front().name.empty() || !output.path.starts_with('/') ||
      !fault_in_name(output.name).empty() ||
      !std::all_of(entries.begin() + 1, entries.end(), is_inside))
    throw Error("an output is malformed");
  const auto target = target_of(output);
  const bool is_second_stream = output.kind == Kind::log && targets_.contains(target);
  if (output.kind != Kind::unfinished) check_targets(output, target);
  const bool merges = output.kind != Kind::unfinished && is_a_folder(target);
  const auto beside = merges ? target : target.parent_path();
  make_folders(beside, umask);
  const auto name = fmt::format("{}{:016x}", partial_name_prefix, os::random_id());
  auto& partial = partials_.emplace_back(beside / name, links_folder_ / name);
  partial.target = target;
  partial.kind = output.kind;
  partial.log = is_second_stream ? OutputFile{} : output.log;
  partial.log.path = target;
  partial.log_id = output.log_id;
  partial.name_in_sandbox = output.name_in_sandbox;
  // If the link cannot be made, the worst result is that a crash leaves a hidden file behind.
  if (symlink(partial.path.c_str(), partial.link.c_str()) != 0 &&
      mkdir(links_folder_.c_str(), S_IRWXU) == 0)
    std::ignore = symlink(partial.path.c_str(), partial.link.c_str());
  for (const auto& entry : entries) {
    const auto path = path_of_entry(partial.path, entry);
    const mode_t mode = entry.mode & ACCESSPERMS;
    const bool is_made =
        entry.is_folder
            ? mkdir(path.c_str(), S_IRWXU) == 0 && chmod(path.c_str(), mode | S_IRWXU) == 0
            : static_cast<bool>(os::try_open(path, O_WRONLY | O_CREAT | O_EXCL));
    if (!is_made) throw_file_error("cannot write", path_of_entry(target, entry));
    if (entry.is_folder) {
      folders_.push_back(path);
    } else {
      files_.push_back({.partial = path,
                        .target = path_of_entry(target, entry),
                        .bytes = entry.bytes,
                        .mode = mode,
                        .kind = output.kind});
    }
  }
}

// This runs before any byte is sent, so that no output is put in place if another one cannot be.
void PendingOutputs::check_targets(const Upload::Output& output, const Path& target) {
  const auto& entries = output.entries;
  for (const auto& entry : std::span{entries}.first(is_a_folder(target) ? entries.size() : 1))
    check_room_for(entry.is_folder, path_of_entry(target, entry));
  for (const auto& entry : entries) {
    if (entry.is_folder) continue;
    const auto [known, is_new] = targets_.try_emplace(path_of_entry(target, entry), output.kind);
    if (!is_new && (output.kind != Kind::log || known->second != Kind::log))
      throw TransferError{TransferFailure::Kind::refused,
                          "two outputs would both be " + quoted_path(known->first)};
  }
}

void PendingOutputs::write(const Upload::Piece& piece) const {
  if (piece.file >= files_.size()) throw Error("an output is malformed");
  const auto& [partial, target, bytes, mode, kind] = files_[piece.file];
  if (piece.offset < 0 || piece.offset > bytes - std::ssize(piece.bytes) ||
      Digester::of(piece.bytes) != piece.digest)
    throw Error("a piece of " + quoted_path(target) + " has arrived damaged");
  const auto file = os::try_open(partial, O_WRONLY);
  if (!file) throw_file_error("cannot write", target);
  write_extent(file, target, piece.offset, piece.bytes);
}

void PendingOutputs::make_durable() const {
  // For this many files, one flush of the whole file system is quicker than one for each.
  constexpr std::size_t many_files = 64;
  const bool are_many = files_.size() >= many_files;
  for (const auto& [partial, target, bytes, mode, kind] : files_) {
    const auto file = os::try_open(partial, O_RDONLY);
    if (!file || (!are_many && fsync(file.get()) != 0)) throw_file_error("cannot write", target);
    if (FileStamp::of(file).bytes != bytes)
      throw Error(quoted_path(target) + " has arrived incomplete");
    fchmod(file.get(), mode);  // A failure is ignored, because some file systems have no modes.
  }
  if (!are_many) {
    std::ranges::for_each(folders_, os::sync_folder);
    return;
  }
  std::set<dev_t> flushed;
  for (const auto& partial : partials_) {
    const auto folder = open_to_read(partial.path.parent_path());
    if (flushed.insert(FileStamp::of(folder).device).second && syncfs(folder.get()) != 0)
      throw_file_error("cannot write", partial.target);
  }
}

void PendingOutputs::claim_results(OutputOwners& owners) const {
  if (writer_.group == 0) return;
  std::vector<Path> claimed;
  for (const auto& file : files_) {
    if (file.kind != Kind::result) continue;
    const auto& target = file.target;
    if (owners.is_owned_by_another_task(target, writer_)) {
      if (have_same_content(file.partial, target)) continue;
      throw TransferError{
          TransferFailure::Kind::refused,
          fmt::format("another task has put a different file at {}: give each task its "
                      "own path, with {{index}} or %j",
                      quoted_path(target))};
    }
    claimed.push_back(target);
  }
  owners.claim(claimed, writer_);
}

// What an earlier job has left under the same name may be its only checkpoint, so it is moved
// aside.
Path PendingOutputs::keep_unfinished(const PartialOutput& partial, OutputOwners& owners,
                                     std::set<Path>& changed_folders) const {
  auto target = os::path_of_attempt(partial.target, writer_.attempt);
  if (owners.is_owned_by_another_task(target, writer_))
    target =
        os::path_of_attempt(partial.target.string() + "." + writer_.task.text(), writer_.attempt);
  owners.claim({target}, writer_);
  if (os::is_taken(target) &&
      (is_a_folder(target) || is_a_folder(partial.path) ||
       !have_same_content(partial.path, target)) &&
      rename(target.c_str(), os::free_earlier_path(target).c_str()) != 0)
    throw_file_error("cannot move aside", target);
  move_into_place(partial.path, target, changed_folders);
  return target;
}

void PendingOutputs::put_in_place(OutputOwners& owners, const LogDeliveries& logs,
                                  SavedOutputs& saved, std::set<Path>& changed_folders) {
  if (is_in_place_) return;
  claim_results(owners);
  std::vector<StagedFile> unfinished;
  bool has_results = false;
  for (const auto& partial : partials_) {
    if (partial.kind == Kind::log) {
      logs.deliver(partial.log_id, partial.path, partial.log);
      changed_folders.insert(partial.target.parent_path());
    } else if (partial.kind == Kind::unfinished) {
      unfinished.push_back(
          {keep_unfinished(partial, owners, changed_folders), partial.name_in_sandbox});
    } else {
      move_into_place(partial.path, partial.target, changed_folders);
      has_results = true;
    }
  }
  is_in_place_ = true;
  if (resume_key_ != 0 && !unfinished.empty()) saved.remember(resume_key_, unfinished);
  if (resume_key_ != 0 && has_results) saved.forget(resume_key_);
}

void PendingOutputs::remove_leftovers(const Path& links_folder) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator{links_folder, error}) {
    if (!entry.is_symlink(error)) continue;
    const auto partial = fs::read_symlink(entry, error);
    if (partial.filename().string().starts_with(partial_name_prefix)) os::remove_tree(partial);
    fs::remove(entry, error);
  }
}

}  // namespace rota::actors
