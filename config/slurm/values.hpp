// Slurm's ways of writing quantities and lists. They hold only in its commands. Each throws
// `InputError`, in which `what` or `option` names the option.
#pragma once

#include <string_view>
#include <vector>

#include "core/model/resources.hpp"

namespace rota::config {

/// The longest length that is read here. Timers count nanoseconds in 64 bits, which is 292 years.
inline constexpr Duration longest_slurm_time = std::chrono::days{100 * 365};

/// `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. 0, `unlimited` and anything over
/// `longest_slurm_time` are endless.
Duration parse_slurm_time(std::string_view what, std::string_view text);
/// As `squeue` shows one.
std::string slurm_time_text(Duration length);
/// A bare number is in MiB.
std::int64_t parse_slurm_size(std::string_view what, std::string_view text);
/// `USR1`, `SIGUSR1` or `10`.
int parse_signal(std::string_view what, std::string_view text);

/// `4` or `a100:4`. Rota knows no types of GPU.
std::int64_t parse_gpu_count(std::string_view what, std::string_view text);
/// `gpu:a100:2,licence`, as GPUs and named counts.
Resources parse_gres(std::string_view list);
/// `a,b` or `n[01-03,7]`.
std::vector<std::string> expand_hosts(std::string_view option, std::string_view list);
/// `now`, `now+90`, `now-2hours`, `today`, `midnight`, `tomorrow`, today's `HH:MM[:SS]` or
/// `YYYY-MM-DD[THH:MM[:SS]]`.
TimePoint parse_slurm_moment(std::string_view option, const std::string& text, TimePoint now);
/// For `--begin`, where a time of day that has passed is tomorrow's.
Duration delay_until(const std::string& text, TimePoint now);
/// Whether `--open-mode` says to append. Slurm goes by the first letter.
bool parse_open_mode(std::string_view text);
/// Whether `--export` passes a variable on even if its list does not name it.
bool is_login_variable(std::string_view name);
/// At the commas that are not in quotes, which stay.
std::vector<std::string> split_export(std::string_view list);
/// Fills in `%x` and `%u`, and leaves the rest to `expand_slurm_path`.
std::string settle_slurm_path(std::string_view pattern, const std::string& job_name,
                              const std::string& user);

[[noreturn]] void refuse_value(std::string_view option, std::string_view value,
                               std::string_view why);

}  // namespace rota::config
