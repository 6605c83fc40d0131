#include "actors/files/file_server.hpp"

#include "actors/files/value_store.hpp"
#include "os/files.hpp"

namespace rota::actors {
namespace {

/// While requests of this size in all wait for the disk, workers are told to ask again.
constexpr std::int64_t most_load_bytes = std::int64_t{64} << 20U;
/// An upload is dropped after this silence.
constexpr Duration longest_silence = std::chrono::minutes{30};

TransferFailure ask_again() { return {TransferFailure::Kind::busy, "the instance is busy"}; }

std::int64_t bytes_of_input(const Path& path, const std::string& pattern) {
  std::int64_t bytes = 0;
  for (const auto& match : paths_of_input(path, pattern)) {
    std::error_code is_no_file;
    const auto size = std::filesystem::file_size(match, is_no_file);
    bytes += is_no_file ? os::bytes_below(match) : static_cast<std::int64_t>(size);
  }
  return bytes;
}

Fetched read_extents(const Fetch& request) {
  Fetched answer;
  for (const auto& [path, offset, bytes] : request.extents)
    answer.pieces.push_back(read_extent(open_to_read(path), path, offset, bytes));
  return answer;
}

}  // namespace

FileServer::FileServer(transport::Router& router, const os::Folder& folder, std::string path)
    : router_(router),
      links_folder_(folder.pending_output_links()),
      values_folder_(folder.values()),
      path_(std::move(path)),
      owners_(links_folder_ / "owners"),
      logs_(links_folder_ / "logs") {
  logs_.recover();
  PendingOutputs::remove_leftovers(links_folder_);
  router.attach(Role::file_server, [this](Envelope&& envelope) { on_message(envelope); });
}

void FileServer::finish() {
  stop_source_.request_stop();
  for (auto* pool : {&listing_threads_, &transfer_threads_, &renaming_thread_}) pool->finish();
}

void FileServer::on_message(Envelope& envelope) {
  if (stop_source_.stop_requested()) return;
  const auto caller = envelope.caller();
  handle_as<Role::file_server>(
      envelope.message, [&](Fetch& request) { on_fetch(caller, request); },
      [&](Upload& step) { on_upload(caller, step); },
      [&](FindInputs& request) { on_find(caller, request); },
      [&](ListInputs& request) { on_list(caller, request); },
      [&](PinValues& request) {
        serve_client(caller, [this, request = std::move(request)] {
          return pin_values(values_folder_, request);
        });
      },
      [&](WriteValue& piece) {
        serve_client(caller, [this, piece = std::move(piece)] {
          write_value(values_folder_, piece, stop_source_.get_token());
          return Done{};
        });
      },
      [&](ReadValue& request) {
        serve_client(caller, [this, request = std::move(request)] {
          return read_value(values_folder_, request);
        });
      },
      [&](const CheckAttempt& answer) { on_attempt_checked(answer); },
      [&](const Disconnected& event) {
        drop_transfers([&](std::uint64_t, const Transfer& transfer) {
          return transfer.client == event.peer ||
                 os::awake_time() - transfer.last_heard > longest_silence;
        });
      });
}

FileServer::Load FileServer::try_to_add_load(std::int64_t bytes) {
  if (load_bytes_ >= most_load_bytes) return nullptr;
  load_bytes_ += bytes;
  return {this, [this, bytes](void*) { load_bytes_ -= bytes; }};
}

void FileServer::reply(const Caller& caller, Message message) {
  router_.post({{Role::file_server}, caller.client, caller.request, std::move(message)});
}

bool FileServer::try_to_post(ThreadPool& pool, const Caller& caller, std::function<void()> work,
                             Message (*describe_failure)()) {
  return pool.post([this, caller, describe_failure, work = std::move(work)] {
    try {
      work();
    } catch (...) {
      // A server that is stopping stays silent, so that the caller asks the next one.
      if (!stop_source_.stop_requested()) reply(caller, describe_failure());
    }
  });
}

void FileServer::run_on(ThreadPool& pool, const Caller& caller, std::function<void()> work) {
  const auto describe_failure = []() -> Message { return current_transfer_failure(); };
  if (!try_to_post(pool, caller, std::move(work), describe_failure)) reply(caller, ask_again());
}

void FileServer::serve_client(const Caller& caller, std::function<Message()> answer) {
  const bool is_taken = try_to_post(
      transfer_threads_, caller,
      [this, caller, answer = std::move(answer)] { reply(caller, answer()); },
      []() -> Message { return Failure{current_exception_text()}; });
  if (!is_taken && !stop_source_.stop_requested())
    reply(caller, Failure{"the instance cannot start a thread"});
}

// The queue waits for an `InputsFound`, so a failure is answered with one that lists no problem.
// That does no harm, because the worker will meet the problem.
void FileServer::on_find(const Caller& caller, FindInputs& request) {
  const InputsFound none{.home = path_, .job = request.job};
  try {
    const bool is_posted = transfer_threads_.post(
        [this, caller, request = std::move(request)] { reply(caller, find(request)); });
    if (!is_posted) reply(caller, none);
  } catch (const std::exception&) {
    reply(caller, none);
  }
}

InputsFound FileServer::find(const FindInputs& request) const {
  InputsFound answer{.home = path_, .job = request.job};
  for (std::uint32_t place = 0; place < request.paths.size(); ++place) {
    const auto& path = request.paths[place];
    const bool is_from_submitter = request.home.empty();
    // The queue sends no patterns, so the worker is left to find that a pattern matches nothing.
    if (!is_from_submitter && path.find_first_of("*?[") != std::string::npos) continue;
    const auto known = request.patterns.find(path);
    const auto pattern = known == request.patterns.end() ? std::string{} : known->second;
    if (auto problem = problem_with_input(path, pattern); !problem.empty())
      answer.problems.emplace_back(place, std::move(problem));
    if (is_from_submitter) answer.bytes.push_back(bytes_of_input(path, pattern));
  }
  return answer;
}

void FileServer::on_list(const Caller& caller, ListInputs& request) {
  run_on(listing_threads_, caller, [this, caller, request = std::move(request)] {
    reply(caller, input_lister_.list(request, stop_source_.get_token()));
  });
}

void FileServer::on_fetch(const Caller& caller, Fetch& request) {
  std::int64_t bytes = 0;
  for (const auto& extent : request.extents) {
    if (extent.bytes < 0 || extent.bytes > most_bytes_at_once - bytes || extent.offset < 0) {
      reply(caller, TransferFailure{TransferFailure::Kind::lasting, "the request is malformed"});
      return;
    }
    bytes += extent.bytes;
  }
  auto load = try_to_add_load(bytes);
  if (!load) {
    reply(caller, ask_again());
  } else {
    run_on(transfer_threads_, caller, [this, caller, load, request = std::move(request)] {
      reply(caller, read_extents(request));
    });
  }
}

void FileServer::on_upload(const Caller& caller, Upload& step) {
  if (step.awaits_ranks && step.attempt_ref) {
    on_await_ranks(caller, *step.attempt_ref);
    return;
  }
  std::int64_t bytes = 0;
  for (const auto& piece : step.pieces) bytes += std::ssize(piece.bytes);
  auto load = try_to_add_load(bytes);
  if (!load && !step.abandon) {
    reply(caller, ask_again());
    return;
  }
  const auto kept = std::make_shared<Upload>(std::move(step));
  run_on(transfer_threads_, caller,
         [this, caller, load, kept] { apply_upload_step(caller, *kept); });
}

void FileServer::on_await_ranks(const Caller& caller, const AttemptRef& attempt) {
  when_confirmed(caller, attempt, [this, caller](const CheckAttempt& answer) {
    switch (answer.other_ranks) {
      case CheckAttempt::OtherRanks::succeeded: reply(caller, Done{}); break;
      case CheckAttempt::OtherRanks::running: reply(caller, ask_again()); break;
      case CheckAttempt::OtherRanks::failed:
        reply(caller, TransferFailure{TransferFailure::Kind::refused, "another rank has failed"});
        break;
    }
  });
}

void FileServer::apply_upload_step(const Caller& caller, const Upload& step) {
  if (step.abandon) {
    drop_transfers([&](std::uint64_t id, const Transfer&) { return id == step.transfer; });
    for (const auto id : step.settled_logs) logs_.forget(id);
    reply(caller, Done{});
    return;
  }
  const auto outputs = pending_outputs_for(caller, step);
  for (const auto& piece : step.pieces) outputs->write(piece);
  if (!step.attempt_ref) {
    reply(caller, Done{});
    return;
  }
  outputs->make_durable();
  const CompleteUpload upload{.caller = caller, .transfer = step.transfer, .outputs = outputs};
  when_confirmed(caller, *step.attempt_ref, [this, upload](const CheckAttempt&) {
    std::unique_lock lock{mutex_};
    complete_uploads_.push_back(upload);
    const bool is_first = complete_uploads_.size() == 1;
    lock.unlock();
    if (is_first && !renaming_thread_.post([this] { put_in_place(); })) put_in_place();
  });
}

std::shared_ptr<PendingOutputs> FileServer::pending_outputs_for(const Caller& caller,
                                                                const Upload& step) {
  auto outputs =
      step.outputs.empty() ? nullptr : std::make_shared<PendingOutputs>(step, links_folder_);
  // This is declared before the lock, so that its files are removed after the lock is released.
  std::shared_ptr<PendingOutputs> replaced;
  const std::lock_guard lock{mutex_};
  if (outputs) replaced = std::exchange(transfers_[step.transfer].outputs, outputs);
  const auto found = transfers_.find(step.transfer);
  if (found == transfers_.end()) throw Error("the connection broke, or the instance restarted");
  found->second.client = caller.client;
  found->second.last_heard = os::awake_time();
  return found->second.outputs;
}

void FileServer::drop_transfers(
    const std::function<bool(std::uint64_t, const Transfer&)>& is_over) {
  std::vector<std::shared_ptr<PendingOutputs>> dropped;
  std::unique_lock lock{mutex_};
  std::erase_if(transfers_, [&](const auto& entry) {
    if (!is_over(entry.first, entry.second)) return false;
    dropped.push_back(entry.second.outputs);
    return true;
  });
  lock.unlock();
  // Destroying the outputs removes files, which must not delay the thread for control messages.
  if (!dropped.empty()) transfer_threads_.post([dropped = std::move(dropped)] {});
}

void FileServer::when_confirmed(const Caller& caller, const AttemptRef& attempt, OnConfirmed then) {
  std::unique_lock lock{mutex_};
  const auto number = ++last_check_;
  pending_checks_[number] = {caller, attempt, std::move(then), os::awake_time()};
  lock.unlock();
  router_.post({.from = Address::of(Role::file_server, root_instance),
                .to = Address::of(Role::resource, attempt.instance),
                .message = CheckAttempt{number, attempt}});
}

// A child's scheduler may be restarting, and then never gets the question.
void FileServer::give_up_on_old_checks() {
  constexpr Duration patience = std::chrono::seconds{1};
  std::vector<Caller> callers;
  std::unique_lock lock{mutex_};
  std::erase_if(pending_checks_, [&](const auto& entry) {
    const auto& check = entry.second;
    const bool is_old =
        check.attempt.instance != root_instance && os::awake_time() > check.asked_at + patience;
    if (is_old) callers.push_back(check.caller);
    return is_old;
  });
  lock.unlock();
  for (const auto& caller : callers) reply(caller, ask_again());
}

void FileServer::on_attempt_checked(const CheckAttempt& answer) {
  std::unique_lock lock{mutex_};
  const auto node = pending_checks_.extract(answer.number);
  lock.unlock();
  if (!node) return;
  const auto& [caller, attempt, then, asked_at] = node.mapped();
  if (answer.holds) {
    then(answer);
  } else {
    // The worker has yet to report the attempt to this scheduler, or will be told to stop it.
    reply(caller, ask_again());
  }
}

// The uploads are handled as a batch, so that they share one flush of each folder.
void FileServer::put_in_place() {
  const std::lock_guard one_at_a_time{placing_mutex_};
  std::unique_lock lock{mutex_};
  const auto batch = std::exchange(complete_uploads_, {});
  for (const auto& upload : batch) transfers_.erase(upload.transfer);
  lock.unlock();
  std::vector<std::set<Path>> changed(batch.size());
  std::vector<Message> answers(batch.size(), Done{});
  std::set<Path> flushed;
  const auto for_each_upload = [&](const auto& step) {
    for (std::size_t nth = 0; nth < batch.size(); ++nth) {
      try {
        step(nth);
      } catch (...) {
        answers[nth] = current_transfer_failure();
      }
    }
  };
  for_each_upload([&](std::size_t nth) {
    batch[nth].outputs->put_in_place(owners_, logs_, saved_outputs_, changed[nth]);
  });
  for_each_upload([&](std::size_t nth) {
    for (const auto& folder : changed[nth]) {
      if (!flushed.contains(folder)) os::sync_folder(folder);
      flushed.insert(folder);
    }
  });
  for_each_upload([&](std::size_t nth) { reply(batch[nth].caller, std::move(answers[nth])); });
}

}  // namespace rota::actors
