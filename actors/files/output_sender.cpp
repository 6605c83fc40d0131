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

OutputSender::OutputSender(DepotLine& line, AttemptId attempt, const Sandbox& files, Path folder,
                           std::uint32_t umask, const Leashes& leashes)
    : line_(line),
      attempt_(attempt),
      files_(files),
      folder_(std::move(folder)),
      umask_(umask),
      leashes_(leashes) {}

void OutputSender::add_log(const Path& source, const OutputFile& log) {
  if (os::is_taken(source)) logs_.push_back({source, log});
}

Result OutputSender::send(Result result) {
  if (result.outcome == Outcome::unstarted) return result;
  const bool had_succeeded = result.succeeded();
  std::optional rest =
      result.outcome == Outcome::launch_failed ? Contents::only_logs : Contents::unfinished;
  if (had_succeeded) rest = send_results(result);
  try {
    const bool has_broken = had_succeeded && result.outcome == Outcome::transfer_failed;
    const auto setback = rest ? send_remains(*rest, has_broken) : std::nullopt;
    if (setback && !result.message.starts_with(setback->message))
      result.message += (result.message.empty() ? "" : "; ") + setback->message;
  } catch (const Leash::Pulled&) {
    // The attempt has not succeeded, and its result already says why.
  }
  if (!logs_.empty()) {
    std::vector<std::uint64_t> ids(logs_.size());
    std::ranges::transform(logs_, ids.begin(), &Log::id);
    FileClient{line_, files_.home, leashes_.remains}.settle_logs(std::move(ids));
  }
  return result;
}

std::optional<OutputSender::Contents> OutputSender::send_results(Result& result) {
  std::optional<TransferFailure> setback;
  try {
    if (files_.has_other_ranks && !files_.outputs.empty()) {
      setback = persist(leashes_.remains, [this](bool) {
        FileClient{line_, files_.home, leashes_.remains}.await_other_ranks(attempt_);
      });
      // The result of the rank that failed is the attempt's.
      if (setback && setback->kind == TransferFailure::Kind::refused) return Contents::unfinished;
    }
    if (!setback)
      setback = persist(leashes_.work, [this](bool) { deliver(Contents::results, leashes_.work); });
  } catch (const Leash::Pulled&) {
    result.outcome = Outcome::stopped;
    return Contents::only_logs;
  }
  if (!setback) return std::nullopt;
  result.outcome = setback->kind == TransferFailure::Kind::lasting ? Outcome::missing_output
                                                                   : Outcome::transfer_failed;
  result.message = setback->message;
  return Contents::unfinished;
}

std::optional<TransferFailure> OutputSender::send_remains(Contents contents, bool has_broken) {
  const auto& leash = leashes_.remains;
  std::optional<TransferFailure> first_setback;
  if (contents == Contents::unfinished && !files_.outputs.empty()) {
    first_setback = persist(leash, [&](bool) {
      try {
        deliver(contents, leash);
      } catch (const Error& error) {
        // These same files have been tried often enough.
        if (has_broken) throw TransferError{TransferFailure::Kind::lasting, error.what()};
        throw;
      }
    });
    if (!first_setback) return std::nullopt;
  }
  const auto setback = persist(leash, [&](bool) { deliver(Contents::only_logs, leash); });
  return setback ? setback : first_setback;
}

void OutputSender::deliver(Contents contents, const Leash& leash) {
  Parcel parcel{{.writer = files_.writer, .umask = umask_}};
  // Logs go first, so that no result is in place if one of them cannot be written.
  for (const auto& [source, file, id] : logs_) {
    parcel.step.outputs.push_back(
        {.kind = Upload::Output::Kind::log,
         .path = file.path,
         .name = source.filename(),
         .entries = entries_of(list_files(source, {}, parcel.files, leash)),
         .log = file,
         .log_id = id});
    parcel.sources.push_back(source);
  }
  if (contents != Contents::only_logs) {
    for (const auto& output : files_.outputs) pack_output(output, contents, parcel, leash);
  }
  sent_bytes_ = FileClient{line_, files_.home, leash}.deliver(std::move(parcel.step),
                                                              parcel.sources, attempt_);
}

void OutputSender::pack_output(const TaskFile& output, Contents contents, Parcel& parcel,
                               const Leash& leash) const {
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
    Upload::Output packed{is_update ? Kind::update : Kind::result, match.path, source.filename()};
    if (!are_results) packed.kind = Kind::unfinished;
    try {
      packed.entries = entries_of(list_files(source, folder_, parcel.files, leash,
                                             are_results ? BadFiles::refuse : BadFiles::leave_out));
    } catch (const TransferError&) {
      if (are_results) throw;
      continue;  // An attempt that did not succeed need not have written it.
    }
    parcel.step.outputs.push_back(std::move(packed));
    parcel.sources.push_back(std::move(source));
  }
}

std::vector<StagedFile> OutputSender::matches_of(const TaskFile& output) const {
  if (output.pattern.empty() || os::is_taken(folder_ / output.name))
    return {{output.path, output.name}};
  std::vector<StagedFile> matches;
  for (const auto& path :
       os::matching_paths(escape_wildcards(folder_.native()) + "/" + output.pattern)) {
    const auto name = path.lexically_relative(folder_);
    if (!fault_in_name(name.native()).empty()) continue;  // A pattern such as `.*/x` matches `..`.
    const auto at_home =
        output.folder_for_matches / (output.keeps_subfolders ? name : name.filename());
    matches.push_back({at_home, name});
  }
  return matches;
}

}  // namespace rota::actors
