// Facts about this process and its machine.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>

#include "core/model/time.hpp"
#include "os/fd.hpp"

namespace rota::os {

TimePoint wall_clock();
/// For measuring lengths: it never jumps, and counts from no particular time.
Duration steady_time();
/// A timeout for `poll`, rounded up.
int poll_timeout_ms(Duration length);
/// Polls the condition, at first quickly. Returns false if `patience` runs out.
bool wait_until(const std::function<bool()>& condition, Duration patience = endless);
std::string host_name();
/// Nothing if it is unset or empty.
std::optional<std::string> environment_variable(const char* name);
std::uint64_t random_id();
/// The folder with `rotad`, the keeper, the plugins and the presets, found from this program's
/// path.
Path library_folder();
/// Blocks the signals in this thread and in all that it starts later; the result reads them.
Fd catch_signals(std::initializer_list<int> signals);
/// The next caught signal, or 0.
int take_signal(const Fd& signals);
/// Raises the limit on open files as far as it may go, and returns what it was.
std::uint64_t raise_descriptor_limit();
std::uint64_t descriptor_limit();
void set_descriptor_limit(std::uint64_t count);
/// Becomes readable each time that the interval has passed.
Fd make_ticker(Duration interval);
void take_ticks(const Fd& ticker);
/// Asks that this thread be run soon after it wakes, even while tasks keep every core busy. It gets
/// no more CPU time by it, its children do not inherit it, and kernels before 6.12 ignore it.
void prefer_quick_wakeups();
/// Opens /dev/null on any of descriptors 0 to 2 that is closed, so that no other file lands there.
void fill_standard_descriptors();

}  // namespace rota::os
