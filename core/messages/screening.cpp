#include "core/messages/screening.hpp"

#include <algorithm>

namespace rota::inline messages {
namespace {

/// Says whether an outsider of that kind may send this kind of message to that actor.
template <class Kind>
bool may_send(const Address& from, Role to) {
  if (from.role == Role::child)
    return to == Role::child_router && is_among<Kind, ChildHello, Relay>;
  if (from.role == Role::worker) {
    return (to == Role::resource && is_among<Kind, Hello, Report>) ||
           (to == Role::metrics && is_among<Kind, Usage>) ||
           (to == Role::policy && is_among<Kind, PolicyMail>);
  }
  if constexpr (ClientRequest<Kind>) {
    return is_request_for<Kind>(to) && (!row_of<Kind>.only_from_parent || from == parent_as_client);
  } else {
    return false;
  }
}

bool is_length(Duration length) { return length >= Duration{} && length <= 10 * longest_length; }

template <class Clock>
bool is_sound(std::chrono::time_point<Clock, Duration> time) {
  return is_length(time.time_since_epoch());
}

template <class Time>
bool is_sound(const BasicResult<Time>& result) {
  Resources used{whole};
  result.used().put_in(used);
  return is_sound(result.end) && used.is_sound() &&
         (!result.file || result.file->bytes.size() <= ResultFile::most_bytes) &&
         (!result.value || result.value->is_sound()) &&
         (!result.staged ||
          (is_length(result.staged->input_time) && is_length(result.staged->output_time)));
}

bool is_sound(const CacheNews& news) {
  const auto is_size = [](std::int64_t bytes) { return Resources{whole, bytes}.is_sound(); };
  return is_size(news.bytes) &&
         std::ranges::all_of(news.inputs, [&](const auto& input) { return is_size(input.second); });
}

bool is_sound(const Costs& costs) {
  constexpr std::int64_t most_ns = std::chrono::nanoseconds{std::chrono::years{1}}.count();
  bool sound = true;
  costs.with_fields([&](const auto&... sums) {
    sound =
        (std::ranges::all_of(sums, [](std::int64_t sum) { return sum >= 0 && sum <= most_ns; }) &&
         ...);
  });
  return sound;
}

bool is_sound(const Hello& hello, const Address& from) {
  const auto is_its_own = [&](const Hello::Held& held) {
    const auto& attempt = held.attempt;
    const bool has_sound_size =
        attempt.lease == LeaseKind::elastic
            ? attempt.parts.size() == 1 && attempt.slice_of(attempt.parts[0]).is_sound()
            : attempt.request.is_sound();
    return has_sound_size && is_sound(attempt.start) &&
           attempt.parts.size() == attempt.request.nodes &&
           std::ranges::count(attempt.parts, hello.worker.id, &Part::worker) == 1;
  };
  const auto& worker = hello.worker;
  return raw(worker.id) == from.id &&
         (worker.is_slice ? worker.slice().is_sound() : worker.capacity.is_sound()) &&
         hello.time_left >= Duration{} && is_sound(hello.sent) &&
         hello.clock_offset >= -longest_length && hello.clock_offset <= longest_length &&
         std::ranges::all_of(hello.held, is_its_own);
}

bool is_sound(const AttemptRow& row) {
  return row.request.is_sound() && !row.parts.empty() && row.parts.size() == row.workers.size() &&
         !row.instance.empty() && is_sound(row.start) && (!row.result || is_sound(*row.result));
}

bool is_sound(const Report& report) {
  return std::ranges::all_of(report.exits,
                             [](const auto& exit) { return is_sound(exit.result); }) &&
         std::ranges::all_of(report.uses,
                             [](const auto& entry) {
                               const auto& [cpus_milli, mem_bytes] = entry.second;
                               return cpus_milli >= 0 && cpus_milli <= INT32_MAX &&
                                      Resources{whole, mem_bytes}.is_sound();
                             }) &&
         (!report.cache || is_sound(*report.cache)) &&
         std::ranges::all_of(report.given_back,
                             [](const auto& lease) { return lease.second.is_sound(); }) &&
         (!report.policy_result || is_sound(*report.policy_result)) &&
         (!report.granted || report.granted->is_sound()) &&
         (!report.costs || is_sound(*report.costs));
}

template <class Kind>
bool is_in_range(const Kind& message, const Address& from) {
  if constexpr (ClientRequest<Kind>) {
    return row_of<Kind>.is_in_range(message);
  } else if constexpr (std::is_same_v<Kind, Hello>) {
    return is_sound(message, from);
  } else if constexpr (std::is_same_v<Kind, Report>) {
    return is_sound(message);
  } else if constexpr (std::is_same_v<Kind, Usage>) {
    return message.activity && is_sound(message.activity->account.costs);
  } else {
    return true;
  }
}

}  // namespace

bool is_sound(const PortionNews& news) {
  return std::ranges::all_of(news.attempts, [](const auto& one) { return is_sound(one.second); }) &&
         std::ranges::all_of(news.ends, [](const auto& ends) {
           return has_ended(ends.state) && ends.state <= State::cancelled;
         });
}

std::string_view fault_in(const Envelope& envelope) {
  if (!is_an_outsider(envelope.from.role)) return {};
  if (!is_of_the_scheduler(envelope.to.role)) return {};
  return std::visit(
      [&]<class Kind>(const Kind& message) -> std::string_view {
        if (!may_send<Kind>(envelope.from, envelope.to.role))
          return "its sender has no business sending that kind";
        if (!is_in_range(message, envelope.from)) return "its values are out of range";
        return {};
      },
      envelope.message);
}

}  // namespace rota::inline messages
