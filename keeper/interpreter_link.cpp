#include "keeper/interpreter_link.hpp"

#include <sys/socket.h>

#include <cstring>
#include <vector>

namespace rota::keeper {
namespace {

using Length = std::uint32_t;

/// A reply has these parts.
enum class ReplyPart : std::uint8_t { figures, message, value, files, count };

struct ReplyFigures {
  std::int64_t exit_code = 0;
  std::int64_t may_stay = 0;
  std::int64_t cpu_microseconds = 0;
  std::int64_t peak_mem_bytes = 0;
};

constexpr std::size_t longest_reply = 2 * most_payload_bytes;

void append_length(std::string& to, std::size_t length) {
  const auto value = static_cast<Length>(length);
  to.append(reinterpret_cast<const char*>(&value), sizeof value);
}

Words paths_in(const Payload& payload) {
  Words paths;
  for (const auto& file : payload.stored) paths.append(file.name).push_back('\0');
  return paths;
}

}  // namespace

void InterpreterLink::send(const CallSpawn& call, const std::string& result_folder) {
  static const Payload none;
  std::vector<const Payload*> payloads{
      std::exchange(has_sent_setup_, true) ? &none : call.calls->setup.get(),
      call.calls->function.get(), &call.arguments};
  for (const auto& input : call.inputs) payloads.push_back(&input);
  std::string contents = call.variables + result_folder;
  append_length(unsent_, 2 + 2 * payloads.size());
  append_length(unsent_, call.variables.size());
  append_length(unsent_, result_folder.size());
  for (const auto* payload : payloads) {
    const auto paths = paths_in(*payload);
    append_length(unsent_, payload->bytes.size());
    append_length(unsent_, paths.size());
    contents.append(payload->bytes).append(paths);
  }
  unsent_ += contents;
  write_some();
}

pollfd InterpreterLink::wanted_events() const {
  return {.fd = socket_.get(),
          .events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

void InterpreterLink::write_some() {
  const auto rest = std::string_view{unsent_}.substr(sent_bytes_);
  const auto count = ::send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0 && errno == EAGAIN) return;
  sent_bytes_ = count < 0 ? unsent_.size() : sent_bytes_ + static_cast<std::size_t>(count);
  if (sent_bytes_ < unsent_.size()) return;
  sent_bytes_ = 0;
  std::string{}.swap(unsent_);
}

std::optional<CallReply> InterpreterLink::on_poll(const pollfd& watched) {
  if ((watched.revents & POLLOUT) != 0) write_some();
  if ((watched.revents & ~POLLOUT) == 0) return std::nullopt;
  const auto count = os::read_some(socket_.get(), received_, SIZE_MAX);
  if (count == 0 || (count < 0 && errno != EAGAIN)) close();
  return take_reply();
}

std::optional<CallReply> InterpreterLink::read_last_reply() {
  while (socket_ && os::read_some(socket_.get(), received_, SIZE_MAX) > 0) {
    if (auto reply = take_reply()) return reply;
  }
  return std::nullopt;
}

std::optional<CallReply> InterpreterLink::take_reply() {
  constexpr std::size_t count = raw(ReplyPart::count);
  std::array<Length, 1 + count> header{};
  if (received_.size() < sizeof header) return std::nullopt;
  std::memcpy(header.data(), received_.data(), sizeof header);
  std::size_t size = sizeof header;
  for (const auto length : std::span{header}.subspan(1)) size += length;
  if (header[0] != count || header[1] != sizeof(ReplyFigures) || size > longest_reply) {
    close();
    return std::nullopt;
  }
  if (received_.size() < size) return std::nullopt;
  std::array<std::string_view, count> parts;
  for (std::size_t nth = 0, start = sizeof header; nth < count; start += header[++nth])
    parts[nth] = std::string_view{received_}.substr(start, header[nth + 1]);
  ReplyFigures figures;
  std::memcpy(&figures, parts[raw(ReplyPart::figures)].data(), sizeof figures);
  CallReply reply{.exit_code = static_cast<std::int32_t>(figures.exit_code),
                  .may_stay = figures.may_stay != 0,
                  .cpu_time = Duration{figures.cpu_microseconds},
                  .peak_mem_bytes = figures.peak_mem_bytes,
                  .message = std::string{parts[raw(ReplyPart::message)]},
                  .value = {.bytes = std::string{parts[raw(ReplyPart::value)]}}};
  for (const auto path : split_words(parts[raw(ReplyPart::files)]))
    reply.value.stored.push_back({.name = std::string{path}});
  received_.clear();
  return reply;
}

}  // namespace rota::keeper
