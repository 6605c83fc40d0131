#include "cli/slurm/step_slots.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "os/system.hpp"

namespace rota::cli {

StepSlots::StepSlots(const Path& meeting_place, Amounts wanted, Amounts of_job)
    : file_(os::open_file(meeting_place, O_RDWR)) {
  // The lock on this byte guards the next step's number, which is the file's content.
  constexpr std::size_t counter = 0;
  // Only the step with this lock gathers slots, so that no two steps each hold half of theirs.
  constexpr std::size_t turn = 1;
  constexpr std::size_t first_slot = 2;
  lock(counter, F_OFD_SETLKW, F_WRLCK);
  std::ignore = pread(file_.get(), &step_, sizeof step_, 0);
  const auto next = step_ + 1;
  std::ignore = pwrite(file_.get(), &next, sizeof next, 0);
  lock(counter, F_OFD_SETLK, F_UNLCK);
  if (wanted.cpus + wanted.gpus == 0) return;
  lock(turn, F_OFD_SETLKW, F_WRLCK);
  take(first_slot, of_job.cpus, wanted.cpus);
  gpus_ = take(first_slot + of_job.cpus, of_job.gpus, wanted.gpus);
  lock(turn, F_OFD_SETLK, F_UNLCK);
}

bool StepSlots::lock(std::size_t byte, int command, short type) const {
  struct flock range {
    .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(byte), .l_len = 1
  };
  if (fcntl(file_.get(), command, &range) == 0) return true;
  if (errno != EAGAIN && errno != EACCES)
    os::throw_system_error("cannot share the job among its steps");
  return false;
}

std::vector<std::size_t> StepSlots::take(std::size_t first_byte, std::size_t count,
                                         std::size_t wanted) const {
  std::vector<std::size_t> taken;
  std::vector<bool> is_taken(count);
  os::wait_until([&] {
    for (std::size_t nth = 0; nth < count && taken.size() < wanted; ++nth) {
      if (is_taken[nth] || !lock(first_byte + nth, F_OFD_SETLK, F_WRLCK)) continue;
      is_taken[nth] = true;
      taken.push_back(nth);
    }
    return taken.size() == wanted;
  });
  return taken;
}

}  // namespace rota::cli
