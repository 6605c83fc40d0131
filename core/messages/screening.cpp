#include "core/messages/screening.hpp"

#include <algorithm>

namespace rota {
namespace {

bool is_in_place(const Envelope& envelope) {
  const auto& message = envelope.message;
  if (envelope.from.role == Role::child)
    return envelope.to.role == Role::family && is_one_of<ChildHello, Relay>(message);
  if (envelope.to.role == Role::family)
    return envelope.from.role == Role::client &&
           is_one_of<Relay, ListChildren, GetChildAccess, PutRecords, GetRecords>(message);
  if (envelope.to.role == Role::depot)
    return envelope.from.role == Role::client &&
           is_one_of<FindInputs, ListInputs, Fetch, Upload>(message);
  if (envelope.to.role == Role::metrics)
    return envelope.from.role == Role::worker ? is_one_of<Usage>(message)
                                              : is_one_of<GetAccounts>(message);
  if (envelope.from.role == Role::worker)
    return envelope.to.role == Role::resource && is_one_of<Hello, Report>(message);
  if (envelope.to.role == Role::queue && is_one_of<Collect, Reshape>(message))
    return envelope.from == parent_as_client;
  if (envelope.to.role == Role::resource)
    return is_one_of<ListWorkers, GetDemand, Input, SetDrained, Gather>(message);
  return envelope.to.role == Role::queue &&
         is_one_of<Submit, Control, GetStatus, Stop, SetDrained, Wait, ListTasks, ReadOutput,
                   Explain, UsePreset, Purge, Resize, ListUnreported, Reported>(message);
}

bool is_sound(TimePoint time) {
  return time >= TimePoint{} && time <= TimePoint{10 * longest_length};
}

bool is_sound(const Result& result) {
  const auto is_length = [](Duration length) { return is_sound(TimePoint{length}); };
  Resources used{whole};
  result.used().put_in(used);
  return is_sound(result.end) && used.is_sound() &&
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
    return attempt.request.is_sound() && is_sound(attempt.start) &&
           attempt.parts.size() == attempt.request.nodes &&
           std::ranges::count(attempt.parts, hello.worker.id, &Part::worker) == 1;
  };
  return raw(hello.worker.id) == from.id && hello.worker.capacity.is_sound() &&
         hello.time_left >= Duration{} && std::ranges::all_of(hello.held, is_its_own);
}

bool is_sound(const Reshape& shape) {
  return shape.size.is_sound() &&
         std::ranges::all_of(shape.slices, &Resources::is_sound, &Slice::capacity);
}

bool is_sound(const AttemptRow& row) {
  return row.request.is_sound() && !row.parts.empty() && row.parts.size() == row.workers.size() &&
         !row.instance.empty() && is_sound(row.start) && (!row.result || is_sound(*row.result));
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
  if (!is_in_place(envelope)) return "its sender has no business sending that kind";
  bool sound = true;
  handle(
      envelope.message, [&](const Hello& hello) { sound = is_sound(hello, envelope.from); },
      [&](const Report& report) {
        sound = std::ranges::all_of(report.exits,
                                    [](const auto& exit) { return is_sound(exit.result); }) &&
                (!report.cache || is_sound(*report.cache));
      },
      [&](const Control& request) {
        sound = Request{{1, request.mem_bytes.value_or(0)}, 1, request.limit.value_or(endless)}
                    .is_sound();
      },
      [&](const Usage& usage) {
        sound = usage.activity && is_sound(usage.activity->account.costs);
      },
      [&](const Resize& request) {
        sound = Request{request.each, request.nodes}.is_sound();
      },
      [&](const Reshape& shape) { sound = is_sound(shape); },
      [&](const GetAccounts& request) { sound = request.span >= Duration{}; },
      [&](const Wait& request) { sound = request.patience >= Duration{}; },
      [&](const Gather& request) { sound = request.node < request.nodes; },
      [&](const Purge& request) { sound = request.keep >= 0; });
  return sound ? "" : "its values are out of range";
}

}  // namespace rota
