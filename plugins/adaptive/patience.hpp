#pragma once

#include <rota/sizes.hpp>

namespace rota::plugin {

/// Says how long a job may be passed over before it is *overdue*. A fixed time would suit only one
/// kind of cluster. So this follows the waits that jobs have had even after they were overdue,
/// which they would have had in order of submission too. All times are in seconds.
struct Patience {
  double most_s = 0;           ///< This is `max-wait`, and is infinite for `never`.
  double longest_run_s = 0;    ///< No task has run longer.
  double longest_delay_s = 0;  ///< No job has waited longer after it was overdue.

  double seconds() const {
    constexpr double least_s = 600;
    constexpr double most_for_runs_s = 3 * 3600;
    constexpr double times_the_delay = 2.5;
    if (std::isinf(most_s)) return most_s;
    return std::min(most_s, std::max({least_s, std::min(longest_run_s, most_for_runs_s),
                                      times_the_delay * longest_delay_s}));
  }
  void on_start(double waited_s) {
    longest_delay_s = std::max(longest_delay_s, waited_s - seconds());
  }
  void on_end(double run_s) { longest_run_s = std::max(longest_run_s, run_s); }
};

}  // namespace rota::plugin
