#include "keeper/task_streams.hpp"

#include <unistd.h>

#include <algorithm>

#include "keeper/output_file.hpp"

namespace rota::keeper {
namespace {

/// Output is left in the task's pipes while this much waits to go to the worker.
constexpr std::size_t most_unsent_bytes = std::size_t{256} << 10U;

}  // namespace

TaskStreams::TaskStreams(AttemptId attempt, TaskPipes pipes, const Spawn& spawn, WorkerLink& link)
    : attempt_(attempt),
      pipes_(std::move(pipes)),
      link_(link),
      limit_bytes_(spawn.output.limit_bytes),
      credit_bytes_(static_cast<std::int64_t>(spawn.output.credit_bytes)) {}

void TaskStreams::begin_call(AttemptId attempt, const Spawn& spawn) {
  attempt_ = attempt;
  limit_bytes_ = spawn.output.limit_bytes;
  credit_bytes_ = static_cast<std::int64_t>(spawn.output.credit_bytes);
  printed_ = {};
  for (std::size_t stream = 0; stream < files_.size(); ++stream) {
    const auto& file = spawn.output.files[stream];
    if (!file.path.empty()) files_[stream] = open_output(file);
  }
}

void TaskStreams::end_call() {
  files_ = {};
  limit_bytes_ = 0;
  credit_bytes_ = 1;
}

void TaskStreams::prepare_poll(std::span<pollfd, 3> watched) const {
  const bool has_room = credit_bytes_ > 0 && link_.unsent_bytes() < most_unsent_bytes;
  watched[0] = {.fd = has_room ? pipes_.output[0].read.get() : -1, .events = POLLIN};
  watched[1] = {.fd = has_room ? pipes_.output[1].read.get() : -1, .events = POLLIN};
  watched[2] = {.fd = input_.empty() ? -1 : pipes_.input.get(), .events = POLLOUT};
}

void TaskStreams::on_poll(std::span<const pollfd, 3> watched) {
  if (watched[0].revents != 0) read_output(Stream::out);
  if (watched[1].revents != 0) read_output(Stream::err);
  if (watched[2].revents != 0) write_input();
}

void TaskStreams::feed(std::string bytes) {
  input_ = std::move(bytes);
  if (input_.empty()) pipes_.input.close();
}

void TaskStreams::drain_output() {
  // The task may have passed its pipe to a process that is not below it, and that writes for ever.
  constexpr int most_reads = 32;
  for (const auto stream : {Stream::out, Stream::err}) {
    for (int reads = 0; reads < most_reads; ++reads) {
      if (!read_output(stream)) break;
    }
  }
}

bool TaskStreams::read_output(Stream stream) {
  const auto& pipe = pipes_.output[raw(stream)].read;
  std::string bytes;
  if (!pipe || os::read_some(pipe.get(), bytes, SIZE_MAX) <= 0) return false;
  // What the file does not take goes to the instance.
  if (const auto& file = files_[raw(stream)]; file && os::write_all(file.get(), bytes)) return true;
  auto& printed = printed_[raw(stream)];
  const auto room = limit_bytes_ - std::min(printed, limit_bytes_);
  printed += bytes.size();
  bytes.resize(std::min<std::size_t>(bytes.size(), room));
  credit_bytes_ -= std::ssize(bytes);
  if (!bytes.empty()) link_.report({attempt_, Printed{stream, std::move(bytes)}});
  return true;
}

void TaskStreams::write_input() {
  const auto count = write(pipes_.input.get(), input_.data(), input_.size());
  if (count >= 0) {
    input_.erase(0, static_cast<std::size_t>(count));
    if (input_.empty()) link_.report({attempt_, Fed{}});
  } else if (errno != EAGAIN) {
    pipes_.input.close();
  }
}

}  // namespace rota::keeper
