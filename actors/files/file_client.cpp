#include "actors/files/file_client.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <numeric>

#include "core/model/assert.hpp"
#include "core/model/staging.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

/// One client has this many requests under way. Having more than one hides the round trip.
constexpr std::size_t most_under_way = 4;
constexpr int most_tries = 5;
constexpr Duration first_retry_pause = 200ms;
constexpr Duration first_busy_pause = 10ms;
constexpr Duration longest_busy_pause = 500ms;

struct FileSpan {
  std::size_t file = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

/// Splits files into the spans of one request after another. An empty file has one empty span.
class SpanSplitter {
 public:
  explicit SpanSplitter(std::vector<std::int64_t> sizes) : sizes_(std::move(sizes)) {}

  bool is_done() const { return file_ == sizes_.size(); }
  std::vector<FileSpan> next() {
    std::vector<FileSpan> spans;
    for (auto room = most_bytes_at_once;
         !is_done() && room > 0 && spans.size() < most_files_at_once;) {
      const auto bytes = std::min(room, sizes_[file_] - offset_);
      spans.push_back({.file = file_, .offset = offset_, .bytes = bytes});
      room -= bytes;
      offset_ += bytes;
      if (offset_ < sizes_[file_]) continue;
      ++file_;
      offset_ = 0;
    }
    return spans;
  }

 private:
  std::vector<std::int64_t> sizes_;
  std::size_t file_ = 0;
  std::int64_t offset_ = 0;
};

std::vector<Upload::Piece> read_pieces(const std::vector<FileSpan>& spans,
                                       const std::vector<Path>& files) {
  std::vector<Upload::Piece> pieces;
  for (const auto& [file, offset, bytes] : spans) {
    auto content = read_extent(open_to_read(files[file]), files[file], offset, bytes);
    auto digest = Digester::of(content);
    pieces.push_back({.file = static_cast<std::uint32_t>(file),
                      .offset = offset,
                      .bytes = std::move(content),
                      .digest = std::move(digest)});
  }
  return pieces;
}

}  // namespace

void count_moved(Moved what, std::int64_t amount) {
  os::count_activity([&](Activity& all) { all.staging().counts[raw(what)] += amount; });
}

std::optional<TransferFailure> retry_transfer(const std::stop_token& stop,
                                              const std::function<void(bool)>& step) {
  auto patience = first_retry_pause;
  for (int broken = 0;;) {
    TransferFailure failure;
    try {
      step(broken > 0);
      return std::nullopt;
    } catch (const DiskShortage&) {
      throw;
    } catch (const std::exception&) {
      throw_if_stopped(stop);
      failure = current_transfer_failure();
    }
    if (failure.kind == TransferFailure::Kind::busy) continue;
    if (failure.kind != TransferFailure::Kind::broken) return failure;
    if (++broken == most_tries) {
      count_moved(Moved::failures);
      failure.message += fmt::format(" (tried {} times)", most_tries);
      return failure;
    }
    count_moved(Moved::retries);
    sleep_unless_stopped(std::exchange(patience, 2 * patience), stop);
  }
}

FileClient::~FileClient() {
  for (const auto& request : under_way_) connection_.withdraw(request.number);
  try {
    if (open_transfer_)
      connection_.send(Upload{.transfer = *open_transfer_, .abandon = true}, [](const Message&) {});
  } catch (const std::exception&) {
    // The connection could never start, so the server has not heard of the transfer.
  }
}

void FileClient::send(std::function<Message()> make, std::string at) {
  transmit(under_way_.emplace_back(std::move(make), std::move(at)));
}

void FileClient::transmit(Request& request) {
  throw_if_stopped(stop_);
  request.slot = std::make_shared<ReplySlot>();
  request.number = connection_.send(
      request.make(),
      [slot = request.slot](Message reply) {
        std::unique_lock lock{slot->mutex};
        slot->reply = std::move(reply);
        lock.unlock();
        slot->filled.notify_one();
      },
      request.at);
}

Message FileClient::await_reply(ReplySlot& slot) {
  const os::Busy idle{std::nullopt};
  std::unique_lock lock{slot.mutex};
  if (!slot.filled.wait(lock, stop_, [&] { return slot.reply.has_value(); }))
    throw TransferStopped{};
  return std::move(*slot.reply);
}

template <class Reply>
Reply FileClient::receive() {
  ROTA_ASSERT(!under_way_.empty());
  auto& request = under_way_.front();
  for (auto patience = first_busy_pause;; patience = std::min(2 * patience, longest_busy_pause)) {
    auto reply = await_reply(*request.slot);
    if (auto* wanted = std::get_if<Reply>(&reply)) {
      under_way_.pop_front();
      if (progress_ != nullptr) *progress_ = os::awake_time();
      return std::move(*wanted);
    }
    const auto* failure = std::get_if<TransferFailure>(&reply);
    if (failure == nullptr) throw Error("the instance gave an answer of the wrong kind");
    if (failure->kind != TransferFailure::Kind::busy)
      throw TransferError{failure->kind, failure->message};
    sleep_unless_stopped(patience, stop_);
    transmit(request);
  }
}

InputList FileClient::list(const std::vector<TaskFile>& inputs, std::uint64_t resume_key,
                           bool afresh) {
  if (inputs.empty() && resume_key == 0) return {};
  send([&] { return ListInputs{.inputs = inputs, .afresh = afresh, .resume_key = resume_key}; });
  auto answer = receive<InputList>();
  if (std::ranges::any_of(answer.inputs, [&](const auto& input) {
        return (input.asked >= inputs.size() && !input.is_saved_output) ||
               !fault_in_name(input.name).empty();
      }))
    throw Error("the instance listed other inputs");
  return answer;
}

std::vector<CallResult> FileClient::results_of(const std::vector<TaskId>& calls,
                                               const std::string& at) {
  std::vector<CallResult> all;
  while (all.size() < calls.size()) {
    send([&] { return FetchResults{{calls.begin() + std::ssize(all), calls.end()}}; }, at);
    auto page = receive<CallResults>();
    if (page.results.empty() || page.results.size() > calls.size() - all.size())
      throw Error("the instance sent other results");
    std::ranges::move(page.results, std::back_inserter(all));
  }
  return all;
}

void FileClient::fetch(const std::vector<Wanted>& files,
                       const std::function<void(const Wanted&, const os::Fd&)>& on_whole) {
  std::vector<std::int64_t> sizes(files.size());
  std::ranges::transform(files, sizes.begin(),
                         [](const Wanted& file) { return file.entry->bytes; });
  std::deque<std::vector<FileSpan>> asked;
  os::Fd open;
  Digester digester;
  const auto store = [&](const FileSpan& span, const std::string& bytes) {
    const auto& file = files[span.file];
    if (span.offset == 0) {
      open = os::try_open(file.destination, O_WRONLY | O_CREAT | O_EXCL);
      if (!open) throw_file_error("cannot store the input", file.source);
      digester = {};
    }
    if (!os::write_all(open.get(), bytes)) throw_file_error("cannot store the input", file.source);
    digester.add(bytes);
    count_moved(Moved::bytes_in, std::ssize(bytes));
    if (span.offset + span.bytes < file.entry->bytes) return;
    if (digester.finish() != file.entry->digest)
      throw Error(quoted_path(file.source) +
                  " has changed while it was being sent, or was damaged on the way");
    count_moved(Moved::files_in);
    on_whole(file, open);
  };
  SpanSplitter splitter{std::move(sizes)};
  while (!splitter.is_done() || !asked.empty()) {
    while (!splitter.is_done() && asked.size() < most_under_way) {
      Fetch request;
      for (const auto& [file, offset, bytes] : asked.emplace_back(splitter.next()))
        request.extents.push_back({.path = files[file].source, .offset = offset, .bytes = bytes});
      send([request = std::move(request)] { return request; });
    }
    const auto pieces = receive<Fetched>().pieces;
    if (pieces.size() != asked.front().size()) throw Error("the instance sent other pieces");
    for (std::size_t nth = 0; nth < pieces.size(); ++nth) store(asked.front()[nth], pieces[nth]);
    asked.pop_front();
  }
}

void FileClient::await_other_ranks(const AttemptRef& attempt) {
  send([&] { return Upload{.attempt_ref = attempt, .awaits_ranks = true}; });
  receive<Done>();
}

void FileClient::release_logs(std::vector<std::uint64_t> ids) {
  try {
    connection_.send(Upload{.abandon = true, .settled_logs = std::move(ids)},
                     [](const Message&) {});
  } catch (const std::exception&) {
    // The server then forgets the logs when they are old.
  }
}

std::int64_t FileClient::deliver(Upload step, const std::vector<Path>& sources,
                                 const AttemptRef& attempt) {
  const auto& outputs = step.outputs;
  if (outputs.empty()) return 0;
  std::vector<Path> files;
  std::vector<std::int64_t> sizes;
  for (std::size_t nth = 0; nth < outputs.size(); ++nth) {
    for (const auto& entry : outputs[nth].entries) {
      if (entry.is_folder) continue;
      files.push_back(path_of_entry(sources[nth], entry));
      sizes.push_back(entry.bytes);
    }
  }
  const auto total = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{});
  step.transfer = open_transfer_.emplace(os::random_id());
  SpanSplitter splitter{std::move(sizes)};
  // The first step lists the outputs, and must be answered before any other is sent. The last step
  // names the attempt, and is sent only when all the others have been answered.
  for (bool is_last = false; !is_last;) {
    auto spans = splitter.next();
    is_last = splitter.is_done();
    if (is_last) step.attempt_ref = attempt;
    while (under_way_.size() >= (is_last ? 1 : most_under_way)) receive<Done>();
    send([&files, step, spans = std::move(spans)] {
      auto request = step;
      request.pieces = read_pieces(spans, files);
      return request;
    });
    if (is_last || !step.outputs.empty()) receive<Done>();
    step.outputs.clear();
  }
  open_transfer_.reset();
  count_moved(Moved::bytes_out, total);
  count_moved(Moved::files_out, std::ssize(files));
  return total;
}

}  // namespace rota::actors
