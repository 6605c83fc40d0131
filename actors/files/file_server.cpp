#include "actors/files/file_server.hpp"

#include "os/files.hpp"

namespace rota::actors {
namespace {

/// Past this much in requests that wait for the disk, workers are told to ask again.
constexpr std::int64_t most_load_bytes = std::int64_t{64} << 20U;
constexpr std::size_t window_to_parent = 32;
/// For a worker that has gone without a word, as one of a child does.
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

FileServer::FileServer(transport::Router& router, const os::Folder& folder, std::string path,
                       const ChildInfo* birth)
    : router_(router),
      ledger_(folder.drafts()),
      path_(std::move(path)),
      owners_(ledger_ / "owners"),
      logs_(ledger_ / "logs") {
  logs_.recover();
  PendingOutputs::remove_leftovers(ledger_);
  if (birth != nullptr) {
    self_ = {birth->row.job, birth->row.attempt};
    parent_.emplace(birth->parent(), window_to_parent);
  }
  router.attach(Role::file_server, [this](Envelope&& envelope) { on_message(envelope); });
}

void FileServer::finish() {
  leash_.pull_within({});
  for (auto* crew : {&listers_, &porters_, &renamer_}) crew->finish();
  if (parent_) parent_->finish();
}

void FileServer::on_message(Envelope& envelope) {
  if (leash_.is_pulled()) return;
  const auto caller = envelope.caller();
  handle_as<Role::file_server>(
      envelope.message, [&](Fetch& request) { on_fetch(caller, request); },
      [&](Upload& step) { on_upload(caller, step); },
      [&](FindInputs& request) { on_find(caller, request); },
      [&](ListInputs& request) {
        if (!is_home(request.home)) return forward(caller, std::move(request));
        assign(listers_, caller, [this, caller, request = std::move(request)] {
          reply(caller, input_lister_.list(request, leash_));
        });
      },
      [&](const CheckAttempt& answer) { on_vouch(answer); },
      [&](const Disconnected& event) {
        drop_transfers([&](std::uint64_t, const Transfer& transfer) {
          return transfer.client == event.peer ||
                 os::steady_time() - transfer.last_heard > longest_silence;
        });
      });
}

FileServer::Load FileServer::take_load(std::int64_t bytes) {
  if (load_bytes_ >= most_load_bytes) return nullptr;
  load_bytes_ += bytes;
  return {this, [this, bytes](void*) { load_bytes_ -= bytes; }};
}

void FileServer::reply(const Caller& caller, Message message) {
  router_.post({{Role::file_server}, caller.client, caller.request, std::move(message)});
}

void FileServer::assign(ThreadPool& crew, const Caller& caller, std::function<void()> work) {
  const bool is_taken = crew.post([this, caller, work = std::move(work)] {
    try {
      work();
    } catch (...) {
      // Otherwise the worker asks the next epoch.
      if (!leash_.is_pulled()) reply(caller, current_setback());
    }
  });
  if (!is_taken) reply(caller, ask_again());
}

void FileServer::forward(const Caller& caller, Message request, Load load) {
  try {
    parent_->send(std::move(request), [this, caller, load = std::move(load)](Message answer) {
      reply(caller, std::move(answer));
    });
  } catch (...) {
    reply(caller, current_setback());
  }
}

// The queue needs an answer of this kind. It is no harm to miss a problem: the worker will meet it.
void FileServer::on_find(const Caller& caller, FindInputs& request) {
  const InputsFound none{path_, {}, request.job};
  try {
    if (!is_home(request.home)) {
      parent_->send(std::move(request), [this, caller, none](Message answer) {
        reply(caller, is_one_of<InputsFound>(answer) ? std::move(answer) : none);
      });
    } else if (!porters_.post([this, caller, request = std::move(request)] {
                 reply(caller, find(request));
               })) {
      reply(caller, none);
    }
  } catch (const std::exception&) {
    reply(caller, none);
  }
}

InputsFound FileServer::find(const FindInputs& request) const {
  InputsFound answer{path_, {}, request.job};
  for (std::uint32_t place = 0; place < request.paths.size(); ++place) {
    const auto& path = request.paths[place];
    const bool is_from_submitter = request.home.empty();
    // The queue sends no patterns, so it is for the worker to find that one matches nothing.
    if (!is_from_submitter && path.find_first_of("*?[") != std::string::npos) continue;
    const auto known = request.patterns.find(path);
    const auto pattern = known == request.patterns.end() ? std::string{} : known->second;
    if (auto problem = problem_with_input(path, pattern); !problem.empty())
      answer.problems.emplace_back(place, std::move(problem));
    if (is_from_submitter) answer.bytes.push_back(bytes_of_input(path, pattern));
  }
  return answer;
}

void FileServer::on_fetch(const Caller& caller, Fetch& request) {
  std::int64_t bytes = 0;
  for (const auto& extent : request.extents) {
    if (extent.bytes < 0 || extent.bytes > most_bytes_at_once - bytes || extent.offset < 0)
      return reply(caller,
                   TransferFailure{TransferFailure::Kind::lasting, "the request is malformed"});
    bytes += extent.bytes;
  }
  auto load = take_load(bytes);
  if (!load) return reply(caller, ask_again());
  if (!is_home(request.home)) return forward(caller, std::move(request), std::move(load));
  assign(porters_, caller, [this, caller, load, request = std::move(request)] {
    reply(caller, read_extents(request));
  });
}

void FileServer::on_upload(const Caller& caller, Upload& step) {
  if (step.awaits_ranks && step.warrant) return on_await_ranks(caller, *step.warrant);
  std::int64_t bytes = 0;
  for (const auto& piece : step.pieces) bytes += std::ssize(piece.bytes);
  auto load = take_load(bytes);
  if (!load && !step.abandon) return reply(caller, ask_again());
  const auto kept = std::make_shared<Upload>(std::move(step));
  if (is_home(kept->home)) {
    assign(porters_, caller, [this, caller, load, kept] { take_step(caller, *kept); });
  } else if (!kept->warrant) {
    forward(caller, std::move(*kept), std::move(load));
  } else {
    when_vouched(caller, *kept->warrant, [this, caller, load, kept](const CheckAttempt&) {
      kept->warrant = {.child = self_};
      forward(caller, std::move(*kept), load);
    });
  }
}

void FileServer::on_await_ranks(const Caller& caller, const AttemptRef& warrant) {
  when_vouched(caller, warrant, [this, caller](const CheckAttempt& answer) {
    switch (answer.other_ranks) {
      case CheckAttempt::OtherRanks::succeeded: return reply(caller, Done{});
      case CheckAttempt::OtherRanks::running: return reply(caller, ask_again());
      case CheckAttempt::OtherRanks::failed:
        return reply(caller,
                     TransferFailure{TransferFailure::Kind::refused, "another rank has failed"});
    }
  });
}

void FileServer::take_step(const Caller& caller, const Upload& step) {
  if (step.abandon) {
    drop_transfers([&](std::uint64_t id, const Transfer&) { return id == step.transfer; });
    for (const auto id : step.settled_logs) logs_.forget(id);
    return reply(caller, Done{});
  }
  const auto drafts = drafts_for(caller, step);
  for (const auto& piece : step.pieces) drafts->write(piece);
  if (!step.warrant) return reply(caller, Done{});
  drafts->make_durable();
  when_vouched(caller, *step.warrant,
               [this, arrived = Arrived{caller, step.transfer, drafts}](const CheckAttempt&) {
                 std::unique_lock lock{mutex_};
                 arrived_.push_back(arrived);
                 const bool is_first = arrived_.size() == 1;
                 lock.unlock();
                 if (is_first && !renamer_.post([this] { put_in_place(); })) put_in_place();
               });
}

std::shared_ptr<PendingOutputs> FileServer::drafts_for(const Caller& caller, const Upload& step) {
  auto drafts = step.outputs.empty() ? nullptr : std::make_shared<PendingOutputs>(step, ledger_);
  std::shared_ptr<PendingOutputs> replaced;  // It is removed outside the lock.
  const std::lock_guard lock{mutex_};
  if (drafts) replaced = std::exchange(transfers_[step.transfer].drafts, drafts);
  const auto found = transfers_.find(step.transfer);
  if (found == transfers_.end()) throw Error("the connection broke, or the instance restarted");
  found->second.client = caller.client;
  found->second.last_heard = os::steady_time();
  return found->second.drafts;
}

void FileServer::drop_transfers(
    const std::function<bool(std::uint64_t, const Transfer&)>& is_over) {
  std::vector<std::shared_ptr<PendingOutputs>> dropped;
  std::unique_lock lock{mutex_};
  std::erase_if(transfers_, [&](const auto& entry) {
    if (!is_over(entry.first, entry.second)) return false;
    dropped.push_back(entry.second.drafts);
    return true;
  });
  lock.unlock();
  // Removing files is no work for the thread that carries control messages.
  if (!dropped.empty()) porters_.post([dropped = std::move(dropped)] {});
}

void FileServer::when_vouched(const Caller& caller, const AttemptRef& warrant, OnVouched then) {
  std::unique_lock lock{mutex_};
  const auto number = ++last_vouch_;
  unvouched_[number] = {caller, std::move(then)};
  lock.unlock();
  router_.post({{Role::file_server}, {Role::resource}, 0, CheckAttempt{number, warrant}});
}

void FileServer::on_vouch(const CheckAttempt& answer) {
  std::unique_lock lock{mutex_};
  const auto node = unvouched_.extract(answer.number);
  lock.unlock();
  if (!node) return;
  // Either its worker has yet to report it to this epoch, or will be told to stop it.
  answer.holds ? node.mapped().second(answer) : reply(node.mapped().first, ask_again());
}

// All that have arrived share one flush of each folder.
void FileServer::put_in_place() {
  const std::lock_guard one_at_a_time{placing_mutex_};
  std::unique_lock lock{mutex_};
  const auto batch = std::exchange(arrived_, {});
  for (const auto& arrived : batch) transfers_.erase(arrived.transfer);
  lock.unlock();
  std::vector<std::set<Path>> changed(batch.size());
  std::vector<Message> answers(batch.size(), Done{});
  std::set<Path> flushed;
  const auto for_each = [&](const auto& step) {
    for (std::size_t nth = 0; nth < batch.size(); ++nth) {
      try {
        step(nth);
      } catch (...) {
        answers[nth] = current_setback();
      }
    }
  };
  for_each([&](std::size_t nth) { batch[nth].drafts->put_in_place(owners_, logs_, changed[nth]); });
  for_each([&](std::size_t nth) {
    for (const auto& folder : changed[nth]) {
      if (!flushed.contains(folder)) os::sync_folder(folder);
      flushed.insert(folder);
    }
  });
  for_each([&](std::size_t nth) { reply(batch[nth].caller, std::move(answers[nth])); });
}

}  // namespace rota::actors
