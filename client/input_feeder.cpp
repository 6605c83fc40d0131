#include "client/input_feeder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

constexpr std::size_t piece_bytes = std::size_t{64} << 10U;
constexpr std::size_t most_kept_bytes = std::size_t{64} << 20U;

}  // namespace

bool InputFeeder::has_input() {
  struct stat input {};
  struct stat null {};
  return fstat(STDIN_FILENO, &input) == 0 &&
         !(S_ISCHR(input.st_mode) && stat("/dev/null", &null) == 0 &&
           input.st_rdev == null.st_rdev);
}

void InputFeeder::on_wanted(const InputWanted& wanted) {
  if (wanted.job == job_) wanted_ = wanted;
}

int InputFeeder::descriptor() const {
  // In the background, reading the terminal would stop this process.
  const bool may_read = isatty(STDIN_FILENO) == 0 || tcgetpgrp(STDIN_FILENO) == getpgrp() ||
                        tcgetpgrp(STDIN_FILENO) < 0;
  return wanted_ && !at_end_ && may_read ? STDIN_FILENO : -1;
}

void InputFeeder::serve(bool readable) {
  if (wanted_ && wanted_->offset < kept_from_) {
    throw Error("the job has started again, and over " + size_text(most_kept_bytes) +
                " of its standard input cannot be repeated: have it read a file instead");
  }
  if (wanted_ && readable && wanted_->offset == kept_from_ + kept_.size()) {
    // Once the beginning has been dropped, no attempt can start over, so nothing more is kept.
    if (kept_.size() > (kept_from_ == 0 ? most_kept_bytes : 0))
      kept_from_ += std::exchange(kept_, {}).size();
    const auto count = os::read_some(STDIN_FILENO, kept_, piece_bytes);
    at_end_ = count == 0 || (count < 0 && errno != EAGAIN);
  }
  const auto now = os::steady_now();
  if (wanted_ && (at_end_ || wanted_->offset < kept_from_ + kept_.size())) {
    const auto start = std::min<std::size_t>(wanted_->offset - kept_from_, kept_.size());
    client_.tell(Input{.place = *wanted_, .bytes = kept_.substr(start, piece_bytes)});
    wanted_.reset();
    last_sent_ = now;
  } else if (client_.is_connected() && std::chrono::abs(now - last_sent_) >= reminder_interval) {
    client_.tell(Input{.place = {.job = job_}});
    last_sent_ = now;
  }
}

}  // namespace rota::client
