#include "actors/files/input_lister.hpp"

#include <unistd.h>

#include "core/model/text.hpp"
#include "core/worker/disk_budget.hpp"
#include "os/files.hpp"
#include "os/log_file.hpp"

namespace rota::actors {
namespace {

constexpr std::size_t most_known_digests = 2 * worker::most_staged_files;
/// Only one thread at a time reads a file of this size. Other requests for it are told to ask
/// again, so that they do not tie up the few threads.
constexpr std::int64_t large_file_bytes = std::int64_t{4} << 20U;

/// Returns whether a further change would show in the stamp. A file that changes twice within one
/// tick of its file system's clock keeps its stamp.
bool is_old_enough_to_trust(const FileStamp& stamp) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds changed{stamp.changed_ns};
  const Duration tick = changed % 1s == 0s ? 2s : 20ms;
  return std::chrono::abs(os::wall_now().time_since_epoch() - changed) > tick;
}

}  // namespace

InputList InputLister::list(const ListInputs& request, const std::stop_token& stop) {
  InputList answer;
  std::size_t count = 0;
  const auto add = [&](InputList::Input input) {
    const Path top = input.path;
    for (auto& [entry, stamp] : list_files(top, {}, count, stop)) {
      if (!entry.is_folder)
        entry.digest = digest_of(path_of_entry(top, entry), stamp, request.afresh, stop);
      input.entries.push_back(std::move(entry));
    }
    answer.inputs.push_back(std::move(input));
  };
  if (request.resume_key != 0) {
    for (const auto& [path, name] : saved_.find(request.resume_key)) {
      if (!os::is_taken(path)) {
        throw TransferError{TransferFailure::Kind::lasting,
                            "the output that its last attempt saved as " + in_quotes(path) +
                                " is gone: put that back, or else a retry starts without it"};
      }
      add({.path = path, .name = name, .is_saved_output = true});
    }
  }
  for (std::uint32_t asked = 0; asked < request.inputs.size(); ++asked) {
    const auto& wanted = request.inputs[asked];
    const auto paths = paths_of_input(wanted.path, wanted.pattern);
    if (paths.empty())
      throw TransferError{TransferFailure::Kind::lasting,
                          problem_with_input(wanted.path, wanted.pattern)};
    for (const auto& top : paths) {
      const bool is_match = top.native() != wanted.path;
      add({asked, top,
           is_match ? (wanted.folder_for_matches / top.filename()).string() : wanted.name});
    }
  }
  return answer;
}

std::string InputLister::digest_of(const Path& path, const FileStamp& stamp, bool afresh,
                                   const std::stop_token& stop) {
  const Identity identity{stamp.device, stamp.inode};
  std::unique_lock lock{mutex_};
  if (const auto found = known_.find(identity);
      !afresh && found != known_.end() && found->second.stamp == stamp)
    return found->second.digest;
  if (stamp.bytes >= large_file_bytes && !large_files_being_read_.insert(identity).second)
    throw TransferError{TransferFailure::Kind::busy, "it is being read"};
  lock.unlock();
  const bool is_safe_to_keep = is_old_enough_to_trust(stamp);
  std::string digest;
  try {
    digest = read_digest(path, stamp, stop);
  } catch (...) {
    lock.lock();
    large_files_being_read_.erase(identity);
    throw;
  }
  lock.lock();
  large_files_being_read_.erase(identity);
  if (known_.size() >= most_known_digests) known_.clear();
  if (is_safe_to_keep) known_[identity] = {stamp, digest};
  return digest;
}

std::vector<Path> paths_of_input(const Path& path, const std::string& pattern) {
  if (pattern.empty() || os::is_taken(path)) return {path};
  auto paths = os::matching_paths(pattern);
  // What a failed attempt has left must not pass for a result, unless the pattern asks for it.
  if (Path{pattern}.filename().string().find("attempt") == std::string::npos)
    std::erase_if(paths, [](const Path& match) { return !os::final_path_of(match).empty(); });
  return paths;
}

std::string problem_with_input(const Path& path, const std::string& pattern) {
  if (!pattern.empty() && !os::is_taken(path))
    return paths_of_input(path, pattern).empty()
               ? "the input " + quoted_path(path) + " matches nothing"
               : "";
  struct stat status {};
  std::string problem;
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) {
    problem = errno == ENOENT ? "is missing" : "cannot be read: " + os::system_error_text();
  } else if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
    problem = "is neither a file nor a folder";
  }
  return problem.empty() ? "" : "the input " + quoted_path(path) + " " + problem;
}

}  // namespace rota::actors
