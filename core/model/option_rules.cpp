#include "core/model/option_rules.hpp"

#include <exception>
#include <tuple>

namespace rota::inline model {
namespace {

/// A keeper starts a successor without asking the scheduler or the worker. So a successor can need
/// nothing that those two prepare for each start.
enum class Successor : std::uint8_t { allowed, only_if_unset, only_if_set };

/// Says what a child is told of an option, when it gets a portion of a spread job.
enum class InChild : std::uint8_t {
  kept,
  cleared,  ///< The parent applies the option, and the child gets its default.
};

/// Says whether a job that sets the option waits for the queue to act on a task's start or end.
enum class Queue : std::uint8_t { may_lag, must_be_prompt };

template <class Value>
struct OptionRule {
  Value JobOptions::*option;
  Successor successor;
  InChild in_child;
  Queue queue;
};
template <class Value>
OptionRule(Value JobOptions::*, Successor, InChild, Queue) -> OptionRule<Value>;

using enum Successor;
using enum InChild;
using enum Queue;

constexpr std::tuple option_rules{
    OptionRule{&JobOptions::request, allowed, kept, may_lag},
    OptionRule{&JobOptions::process, allowed, kept, may_lag},
    OptionRule{&JobOptions::priority, allowed, kept, may_lag},
    OptionRule{&JobOptions::hold, allowed, cleared, may_lag},
    OptionRule{&JobOptions::retries, allowed, cleared, may_lag},
    // With `--no-requeue`, each start must be durable before the launch.
    OptionRule{&JobOptions::requeue, only_if_set, kept, must_be_prompt},
    // The spreader puts in the indices of the portion's own tasks.
    OptionRule{&JobOptions::indices, allowed, cleared, may_lag},
    OptionRule{&JobOptions::max_running, allowed, cleared, must_be_prompt},
    OptionRule{&JobOptions::fail_fast, allowed, kept, must_be_prompt},
    OptionRule{&JobOptions::dependencies, allowed, cleared, must_be_prompt},
    OptionRule{&JobOptions::streamed, allowed, kept, may_lag},
    OptionRule{&JobOptions::takes_input, only_if_unset, cleared, may_lag},
    OptionRule{&JobOptions::delay, allowed, cleared, may_lag},
    OptionRule{&JobOptions::child, only_if_unset, kept, may_lag},
    OptionRule{&JobOptions::spread, allowed, kept, may_lag},
    OptionRule{&JobOptions::origin, allowed, kept, may_lag},
    OptionRule{&JobOptions::staging, only_if_unset, kept, may_lag},
    OptionRule{&JobOptions::size, allowed, kept, must_be_prompt},
    OptionRule{&JobOptions::slurm, allowed, kept, may_lag},
    OptionRule{&JobOptions::ranks, only_if_unset, kept, may_lag},
    OptionRule{&JobOptions::may_add_nodes, allowed, kept, may_lag},
    OptionRule{&JobOptions::group, allowed, kept, may_lag},
    OptionRule{&JobOptions::preemptible, allowed, kept, must_be_prompt},
    // `may_be_successor` leaves out the calls for which the worker must fetch something.
    OptionRule{&JobOptions::calls, allowed, kept, may_lag},
    // A child never resumes a task of a portion, but its worker gives the task its saved outputs.
    OptionRule{&JobOptions::resumes, allowed, kept, must_be_prompt},
    OptionRule{&JobOptions::on_end, allowed, cleared, may_lag},
    // A portion has the options of its own tasks. Those of another size are never successors.
    OptionRule{&JobOptions::amendments, allowed, cleared, may_lag},
    OptionRule{&JobOptions::submitter, allowed, kept, may_lag},
};

struct AnyMember {
  template <class T>
  operator T() const {  // NOLINT(*-explicit-*)
    std::terminate();   // Only the types are used.
  }
};

/// Counts a struct's members, as the largest number of values that can initialise it.
template <class Struct, class... Values>
consteval std::size_t count_members() {
  if constexpr (requires { Struct{Values{}..., AnyMember{}}; }) {
    return count_members<Struct, Values..., AnyMember>();
  } else {
    return sizeof...(Values);
  }
}

static_assert(count_members<JobOptions>() == std::tuple_size_v<decltype(option_rules)>,
              "each member of JobOptions needs a row in option_rules");

[[maybe_unused]] void check_that_every_option_is_stored(const JobOptions& options) {
  options.with_fields([](const auto&... stored) {
    // The members of `process` are stored in its place.
    static_assert(
        sizeof...(stored) == count_members<JobOptions>() - 1 + count_members<ProcessOptions>(),
        "ROTA_FIELD_ORDER must list every member of JobOptions and of ProcessOptions");
  });
}

/// Calls `visit` with the number of each row as a constant, so that the compiler drops the rows
/// that have nothing to say.
template <class Visit>
void for_each_option_rule(Visit visit) {
  [&]<std::size_t... rows>(std::index_sequence<rows...>) {
    (visit(std::integral_constant<std::size_t, rows>{}), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(option_rules)>>{});
}

}  // namespace

bool shape_allows_successors(const Request& request) {
  return request.nodes == 1 && request.rules->with.empty() && !request.guess_mem &&
         !request.guess_disk;
}

bool may_be_successor(const JobOptions& options, const Request& request) {
  bool may =
      shape_allows_successors(request) && !(options.calls && options.calls->needs_fetching());
  for_each_option_rule([&](auto row) {
    constexpr auto rule = std::get<decltype(row)::value>(option_rules);
    if constexpr (rule.successor != allowed) {
      const auto is_set = static_cast<bool>(options.*rule.option);
      may = may && is_set == (rule.successor == only_if_set);
    }
  });
  return may;
}

bool needs_a_prompt_queue(const JobOptions& options) {
  static const JobOptions defaults;
  bool needs = false;
  for_each_option_rule([&](auto row) {
    constexpr auto rule = std::get<decltype(row)::value>(option_rules);
    if constexpr (rule.queue == must_be_prompt)
      needs = needs || options.*rule.option != defaults.*rule.option;
  });
  return needs;
}

bool may_be_spread(const JobOptions& options) { return !options.request.rules->has_tag_rules(); }

JobOptions options_for_child(JobOptions options) {
  // A failure is not final while the parent may retry the task or give it more room, so the child
  // must then not cancel the rest.
  options.fail_fast = options.fail_fast && !options.may_try_again();
  const JobOptions defaults;
  for_each_option_rule([&](auto row) {
    constexpr auto rule = std::get<decltype(row)::value>(option_rules);
    if constexpr (rule.in_child == cleared) options.*rule.option = defaults.*rule.option;
  });
  return options;
}

}  // namespace rota::inline model
