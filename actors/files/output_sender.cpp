#include "actors/files/output_sender.hpp"

#include <fmt/core.h>

#include "core/model/staging.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"

namespace rota::actors {
namespace {

std::vector<FileEntry> entries_of(std::vector<ListedFile> files) {
  std::vector<FileEntry> entries;
  entries.reserve(files.size());
  for (auto& file : files) entries.push_back(std::move(file.entry));
  return entries;
}

}  // namespace

OutputSender::OutputSender(FileConnection& connection, const Sandbox& files, Path folder,
                           std::uint32_t umask, const TransferStops& stops)
    : connection_(connection),
      attempt_{files.attempt, files.instance},
      files_(files),
      folder_(std::move(folder)),
      umask_(umask),
      stops_(stops) {}

void OutputSender::add_log(const Path& source, const OutputFile& log) {
  if (os::is_taken(source)) logs_.push_back({.source = source, .file = log});
}

Result OutputSender::send(Result result) {
  if (result.outcome == Outcome::unstarted) return result;
  const bool had_succeeded = result.succeeded();
  std::optional rest =
      result.outcome == Outcome::launch_failed ? Contents::only_logs : Contents::unfinished;
  if (had_succeeded) rest = send_results(result);
  try {
    const bool has_broken = had_succeeded && result.outcome == Outcome::transfer_failed;
    const auto failure = rest ? send_leftovers(*rest, has_broken) : std::nullopt;
    if (failure && !result.message.starts_with(failure->message))
      result.message += (result.message.empty() ? "" : "; ") + failure->message;
  } catch (const TransferStopped&) {
    // The attempt has not succeeded, and its result already says why.
  }
  if (!logs_.empty()) {
    std::vector<std::uint64_t> ids(logs_.size());
    std::ranges::transform(logs_, ids.begin(), &Log::id);
    client_for_leftovers().release_logs(std::move(ids));
  }
  return result;
}

FileClient OutputSender::client_for_leftovers() const {
  return {connection_, stops_.leftovers.get_token(), stops_.leftovers_progress.get()};
}

std::optional<OutputSender::Contents> OutputSender::send_results(Result& result) {
  std::optional<TransferFailure> failure;
  try {
    if (files_.has_other_ranks && !files_.outputs.empty()) {
      failure = retry_transfer(stops_.leftovers.get_token(), [this](bool) {
        client_for_leftovers().await_other_ranks(attempt_);
      });
      // The attempt's result will be that of the rank that failed, so this one's stays as it is.
      if (failure && failure->kind == TransferFailure::Kind::refused) return Contents::unfinished;
    }
    if (!failure)
      failure =
          retry_transfer(stops_.work.get_token(), [this](bool) { deliver(Contents::results); });
  } catch (const TransferStopped&) {
    result.outcome = Outcome::stopped;
    return Contents::only_logs;
  }
  if (!failure) return std::nullopt;
  result.outcome = failure->kind == TransferFailure::Kind::lasting ? Outcome::missing_output
                                                                   : Outcome::transfer_failed;
  result.message = failure->message;
  return Contents::unfinished;
}

std::optional<TransferFailure> OutputSender::send_leftovers(Contents contents, bool has_broken) {
  const auto stop = stops_.leftovers.get_token();
  std::optional<TransferFailure> first_failure;
  if (contents == Contents::unfinished && !files_.outputs.empty()) {
    first_failure = retry_transfer(stop, [&](bool) {
      try {
        deliver(contents);
      } catch (const Error& error) {
        // These same files have been tried often enough.
        if (has_broken) throw TransferError{TransferFailure::Kind::lasting, error.what()};
        throw;
      }
    });
    if (!first_failure) return std::nullopt;
  }
  const auto failure = retry_transfer(stop, [&](bool) { deliver(Contents::only_logs); });
  return failure ? failure : first_failure;
}

void OutputSender::deliver(Contents contents) {
  const bool are_results = contents == Contents::results;
  const auto stop = (are_results ? stops_.work : stops_.leftovers).get_token();
  Batch batch{.step = {.writer = files_.writer, .umask = umask_, .resume_key = files_.resume_key}};
  // Logs go first, so that no result is in place if one of them cannot be written.
  for (const auto& [source, file, id] : logs_) {
    batch.step.outputs.push_back({.kind = Upload::Output::Kind::log,
                                  .path = file.path,
                                  .name = source.filename(),
                                  .entries = entries_of(list_files(source, {}, batch.files, stop)),
                                  .log = file,
                                  .log_id = id});
    batch.sources.push_back(source);
  }
  if (contents != Contents::only_logs) {
    for (const auto& output : files_.outputs) add_output(output, contents, batch, stop);
  }
  auto client = are_results ? FileClient{connection_, stop} : client_for_leftovers();
  sent_bytes_ = client.deliver(std::move(batch.step), batch.sources, attempt_);
}

void OutputSender::add_output(const TaskFile& output, Contents contents, Batch& batch,
                              const std::stop_token& stop) const {
  using Kind = Upload::Output::Kind;
  const bool are_results = contents == Contents::results;
  if (const auto fault = fault_in_name(output.name); !fault.empty()) {
    if (!are_results) return;
    throw TransferError{
        TransferFailure::Kind::lasting,
        fmt::format("the output {} cannot be sent: {}", in_quotes(output.name), fault)};
  }
  const auto matches = matches_of(output);
  if (matches.empty() && are_results)
    throw TransferError{TransferFailure::Kind::lasting,
                        "the output " + in_quotes(output.name) + " matches nothing"};
  for (const auto& match : matches) {
    auto source = (folder_ / match.name).lexically_normal();
    if (!source.has_filename()) source = source.parent_path();
    const bool is_update =
        files_.takes_turns && std::ranges::any_of(files_.inputs, [&](const auto& input) {
          return key_of_input(input.path) == key_of_input(match.path);
        });
    Upload::Output upload{.kind = is_update ? Kind::update : Kind::result,
                          .path = match.path,
                          .name = source.filename(),
                          .name_in_sandbox = match.name};
    if (!are_results) upload.kind = Kind::unfinished;
    try {
      upload.entries = entries_of(list_files(source, folder_, batch.files, stop,
                                             are_results ? BadFiles::refuse : BadFiles::leave_out));
    } catch (const TransferError&) {
      if (are_results) throw;
      continue;  // An attempt that did not succeed need not have written it.
    }
    batch.step.outputs.push_back(std::move(upload));
    batch.sources.push_back(std::move(source));
  }
}

std::vector<StagedFile> OutputSender::matches_of(const TaskFile& output) const {
  if (output.pattern.empty() || os::is_taken(folder_ / output.name))
    return {{.path = output.path, .name = output.name}};
  std::vector<StagedFile> matches;
  for (const auto& path :
       os::matching_paths(escape_wildcards(folder_.native()) + "/" + output.pattern)) {
    const auto name = path.lexically_relative(folder_);
    if (!fault_in_name(name.native()).empty()) continue;  // A pattern such as `.*/x` matches `..`.
    const auto destination =
        output.folder_for_matches / (output.keeps_subfolders ? name : name.filename());
    matches.push_back({.path = destination, .name = name});
  }
  return matches;
}

}  // namespace rota::actors
