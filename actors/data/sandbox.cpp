#include "actors/data/sandbox.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "actors/data/courier.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"

namespace rota {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view workspace_prefix = "rota-worker-";
constexpr int most_tries = 5;
constexpr Duration first_retry_pause = std::chrono::milliseconds{200};

bool is_own_folder(const Path& path) {
  struct stat facts {};
  return lstat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == getuid();
}

void remove_dead_workspaces(const Path& workdir) {
  // A lock on a network file system may not be seen from another machine.
  const auto prefix = std::string{workspace_prefix} + host_name() + "-";
  std::error_code error;
  for (fs::directory_iterator entry{workdir, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    const auto& path = entry->path();
    const auto name = path.filename().string();
    if (name.starts_with(prefix) && name.size() == prefix.size() + 6 && is_own_folder(path) &&
        access((path / "cache").c_str(), F_OK) == 0 && !is_locked(path / "lock"))
      remove_tree(path);
  }
}

Path make_workspace(const Path& workdir) {
  std::error_code ignored;
  fs::create_directories(workdir, ignored);
  remove_dead_workspaces(workdir);
  auto name = (workdir / fmt::format("{}{}-XXXXXX", workspace_prefix, host_name())).string();
  if (mkdtemp(name.data()) == nullptr)
    throw_file_error("cannot make sandboxes in the worker's --workdir", workdir);
  return fs::canonical(name);
}

void make_folder(const Path& path, mode_t mode) {
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    throw_file_error("cannot make the folder", path);
  chmod(path.c_str(), (mode & ACCESSPERMS) | S_IRWXU);
}

/// The files of the inputs, each with its place in the sandbox. Makes the folders.
std::vector<Courier::Wanted> lay_out(const std::vector<StagedFile>& inputs, const InputList& list,
                                     const Path& sandbox) {
  std::vector<Courier::Wanted> files;
  std::map<Path, const FileEntry*> taken;
  for (std::size_t nth = 0; nth < inputs.size(); ++nth) {
    auto top = (sandbox / inputs[nth].name).lexically_normal();
    if (!top.has_filename()) top = top.parent_path();
    fs::create_directories(top.parent_path());
    for (const auto& entry : list.inputs[nth]) {
      if (!entry.name.empty() && !fault_in_name(entry.name).empty())
        throw Error("the instance listed a file outside its folder");
      auto place = path_of_entry(top, entry);
      if (entry.is_folder) {
        make_folder(place, entry.mode);
        continue;
      }
      const auto* other =
          inputs.size() == 1 ? &entry : taken.try_emplace(place, &entry).first->second;
      if (other->digest != entry.digest)
        throw Trouble{Setback::Kind::lasting, "two inputs would both be named " +
                                                  quoted_path(place.lexically_relative(sandbox))};
      if (other == &entry) {
        files.push_back({path_of_entry(inputs[nth].path, entry), &entry, std::move(place)});
      }
    }
  }
  return files;
}

void announce_inputs(const std::vector<StagedFile>& inputs, const InputList& list,
                     Cache::Lease& lease, const std::set<const FileEntry*>& copied) {
  for (std::size_t nth = 0; nth < inputs.size(); ++nth) {
    const FileEntry* largest = nullptr;
    std::int64_t bytes = 0;
    for (const auto& entry : list.inputs[nth]) {
      if (!copied.contains(&entry)) continue;
      bytes += entry.bytes;
      if (largest == nullptr || entry.bytes > largest->bytes) largest = &entry;
    }
    if (bytes > 0) lease.announce(key_of_input(inputs[nth].path), *largest, bytes);
  }
}

}  // namespace

Workspace::Workspace(const Path& workdir, std::function<void(CacheNews)> on_news)
    : path_(make_workspace(workdir)),
      lock_(try_lock(path_ / "lock")),
      cache_(path_ / "cache", std::move(on_news)) {
  make_folder(path_ / "cache", 0);  // Only now can another worker take it for dead.
}

void Workspace::mend() {
  const std::lock_guard lock{mutex_};
  const auto has = [this](const char* name) { return access((path_ / name).c_str(), F_OK) == 0; };
  if (has("lock") && has("cache")) return;
  fs::create_directories(path_.parent_path());
  mkdir(path_.c_str(), S_IRWXU);
  if (!is_own_folder(path_))
    throw Error("the worker's folder " + quoted_path(path_) + " is gone, and cannot be made again");
  if (!has("lock")) lock_ = try_lock(path_ / "lock");
  make_folder(path_ / "cache", 0);
  cache_.forget_all();
}

Workspace::~Workspace() { remove_tree(path_); }

SandboxFolder::SandboxFolder(Workspace& workspace, DepotLine& line, AttemptId attempt,
                             const Spawn& spawn, const Leash& leash)
    : workspace_(workspace),
      line_(line),
      attempt_(attempt),
      files_(spawn.sandbox),
      logs_(spawn.files),
      umask_(spawn.umask),
      grant_bytes_(spawn.request.each.disk_bytes),
      leash_(leash),
      path_(workspace.path() / fmt::format("task-{:x}", raw(attempt))) {
  for (auto& log : logs_) {
    if (log.path.starts_with("/dev/") && !log.path.starts_with("/dev/shm/")) log = {};
  }
}

void SandboxFolder::clear() {
  remove_tree(path_);
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    if (!logs_[stream].path.empty()) unlink(log_of(stream).c_str());
  }
  lease_.reset();
}

Path SandboxFolder::log_of(std::size_t stream) const {
  return path_.string() + (logs_[stream].path == logs_[0].path ? ".out" : ".err");
}

std::optional<Setback> SandboxFolder::persist(const std::function<void(bool)>& step) const {
  auto patience = first_retry_pause;
  for (int broken = 0;;) {
    Setback setback;
    try {
      step(broken > 0);
      return std::nullopt;
    } catch (const std::exception&) {
      leash_.check();
      setback = current_setback();
    }
    if (setback.kind == Setback::Kind::busy) continue;
    if (setback.kind == Setback::Kind::lasting) return setback;
    if (++broken == most_tries) {
      count_moved(Moved::failures);
      setback.message += fmt::format(" (tried {} times)", most_tries);
      return setback;
    }
    count_moved(Moved::retries);
    Courier::pause(std::exchange(patience, 2 * patience), leash_);
  }
}

std::optional<Result> SandboxFolder::fill() {
  if (auto fault = fault_in_inputs(files_->inputs); !fault.empty())
    return Result{.outcome = Outcome::missing_input, .message = std::move(fault)};
  const auto setback = persist([this](bool afresh) {
    try {
      try_to_fill(afresh);
    } catch (...) {
      clear();
      throw;
    }
  });
  if (!setback) return std::nullopt;
  const bool is_missing = setback->kind == Setback::Kind::lasting && figures_.oversize_bytes == 0;
  return Result{.outcome = is_missing ? Outcome::missing_input : Outcome::transfer_failed,
                .message = setback->message};
}

void SandboxFolder::try_to_fill(bool afresh) {
  Courier courier{line_, files_->home, leash_};
  const auto list = courier.list(files_->inputs, afresh);
  workspace_.mend();
  make_folder(path_, 0);
  const auto files = lay_out(files_->inputs, list, path_);
  std::vector<const FileEntry*> entries(files.size());
  std::ranges::transform(files, entries.begin(), &Courier::Wanted::entry);
  input_bytes_ = 0;
  for (const auto* entry : entries) input_bytes_ += entry->bytes;
  if (const auto disk = files_->worker_disk_bytes; disk > 0 && input_bytes_ > disk) {
    figures_.oversize_bytes = input_bytes_;
    throw Trouble{Setback::Kind::lasting, too_large_text(input_bytes_, disk)};
  }
  auto& lease = lease_.emplace(workspace_.cache());
  lease.take(entries, grant_bytes_, *files_, leash_);

  std::vector<Courier::Wanted> wanted;
  figures_.fetched_bytes = 0;
  for (const auto& file : files) {
    const auto place = lease.bypasses_cache() ? file.destination : lease.claim(*file.entry);
    if (place) wanted.push_back({file.source, file.entry, *place});
    figures_.fetched_bytes += place ? file.entry->bytes : 0;
  }
  courier.fetch(wanted, [&](const Courier::Wanted& file, const Fd& written) {
    lease.bypasses_cache() ? void(fchmod(written.get(), file.entry->mode & ACCESSPERMS))
                           : lease.on_fetched(*file.entry, written);
  });
  if (!lease.bypasses_cache()) {
    for (const auto& file : files) lease.copy(*file.entry, file.destination, leash_);
    announce_inputs(files_->inputs, list, lease, {entries.begin(), entries.end()});
  }
  lease.on_copied();
  figures_.cached_bytes = input_bytes_ - figures_.fetched_bytes;
  count_moved(Moved::hits, std::ssize(files) - std::ssize(wanted));
  count_moved(Moved::hit_bytes, figures_.cached_bytes);
}

void SandboxFolder::point(Spawn& spawn) const {
  spawn.sandbox = nullptr;
  spawn.input_bytes = input_bytes_;
  spawn.cwd = path_;
  auto environment = join_words({"PWD=" + spawn.cwd, "ROTA_SANDBOX=" + spawn.cwd});
  for (const auto variable : split_words(spawn.environment)) {
    if (!variable.starts_with("PWD=")) environment.append(variable).push_back('\0');
  }
  spawn.environment = std::move(environment);
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    if (!logs_[stream].path.empty()) spawn.files[stream] = {log_of(stream)};
  }
}

void SandboxFolder::send(bool with_outputs) {
  std::vector<Upload::Output> outputs;
  std::vector<Path> sources;
  std::size_t count = 0;
  const auto add = [&](const Path& source, const Path& bounds, const std::string& path,
                       bool appends) {
    auto& output = outputs.emplace_back(path, source.filename(), appends);
    for (auto& file : list_files(source, bounds, count, leash_))
      output.entries.push_back(std::move(file.entry));
    sources.push_back(source);
  };
  for (const auto& [path, name] : with_outputs ? files_->outputs : std::vector<StagedFile>{}) {
    if (const auto fault = fault_in_name(name); !fault.empty())
      throw Trouble{Setback::Kind::lasting,
                    fmt::format("the output {} cannot be sent: {}", in_quotes(name), fault)};
    const auto source = (path_ / name).lexically_normal();
    add(source.has_filename() ? source : source.parent_path(), path_, path, false);
  }
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    const auto& [path, truncate] = logs_[stream];
    const bool is_the_same = stream > 0 && path == logs_[0].path;
    if (!path.empty() && !is_the_same && fs::exists(log_of(stream)))
      add(log_of(stream), {}, path, !truncate);
  }
  figures_.sent_bytes =
      Courier{line_, files_->home, leash_}.deliver(std::move(outputs), sources, umask_, attempt_);
}

Result SandboxFolder::empty(Result result, Duration output_began) {
  const auto bytes = bytes_below(path_);
  lease_->on_vacated(bytes);
  figures_.peak_disk_bytes = std::max(result.used().disk_bytes, bytes - input_bytes_);
  if (grant_bytes_ > 0 && figures_.peak_disk_bytes > grant_bytes_ &&
      result.outcome <= Outcome::signalled)
    result.outcome = Outcome::out_of_disk;
  const auto fail = [&](Outcome outcome, const std::string& message) {
    if (!result.succeeded()) return;
    result.outcome = outcome;
    result.message = message;
  };
  try {
    auto setback = persist([&](bool) { send(result.succeeded()); });
    if (setback && result.succeeded()) {
      fail(setback->kind == Setback::Kind::lasting ? Outcome::missing_output
                                                   : Outcome::transfer_failed,
           setback->message);
      setback = persist([&](bool) { send(false); });
    }
    if (setback && result.message != setback->message)
      result.message += (result.message.empty() ? "" : "; ") + setback->message;
  } catch (const Leash::Pulled&) {
    fail(Outcome::stopped, "");
  }
  clear();
  figures_.output_time = steady_time() - output_began;
  return result;
}

}  // namespace rota
