#include "daemon/replay/schedule_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <span>

#include "config/csv.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::daemon {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 20U;

void append_cell(std::string_view text, std::string& to) { to += config::spreadsheet_cell(text); }

/// Appends the time exactly, with no more digits than it needs. It appends nothing for `endless`.
void append_seconds(Duration time, std::string& to) {
  constexpr std::int64_t second = 1'000'000;
  if (time == endless) return;
  to += fmt::format_int{time.count() / second}.c_str();
  if (time.count() % second == 0) return;
  to += fmt::format(".{:06}", time.count() % second);
  to.erase(to.find_last_not_of('0') + 1);
}

/// Appends the two cells that list a task's workers and its GPUs.
void append_seats(std::span<const sim::Schedule::Seat> seats, const sim::Workload& workload,
                  std::string& to) {
  std::string workers;
  std::string gpus;
  for (const auto& seat : seats) {
    if (&seat == seats.data() || seat.worker != (&seat - 1)->worker)
      workers.append(workers.empty() ? "" : "+").append(workload.workers[seat.worker].name);
    if (seat.gpu != sim::Schedule::Seat::no_gpu)
      gpus.append(gpus.empty() ? "" : "+").append(std::to_string(seat.gpu));
  }
  append_cell(workers, to);
  to.append(",").append(gpus);
}

}  // namespace

ScheduleFile::ScheduleFile(const std::string& path, bool is_of_a_tree)
    : name_(printable(path)),
      file_(path == "-" ? os::Fd{dup(STDOUT_FILENO)}
                        : os::try_open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666)),
      text_(fmt::format("job,submit,start,end,workers,gpus,preset{}\n",
                        is_of_a_tree ? ",path" : "")) {
  if (!file_) throw InputError("cannot write " + name_ + ": " + os::system_error_text());
}

void ScheduleFile::add(const sim::Workload& workload, const sim::Schedule& schedule,
                       const std::string& preset) {
  add_rows(workload, schedule, [&](std::size_t) { append_cell(preset, text_); });
}

void ScheduleFile::add(const sim::Workload& workload, const sim::Schedule& schedule,
                       const sim::Tree& tree, const sim::Destinations& destinations) {
  add_rows(workload, schedule, [&](std::size_t job) {
    const auto& instance = tree.instances[destinations[job]];
    append_cell(instance.settings.preset, text_);
    text_.append(",").append(instance.path);
  });
}

void ScheduleFile::add_rows(const sim::Workload& workload, const sim::Schedule& schedule,
                            const std::function<void(std::size_t)>& append_last_cells) {
  auto task = schedule.tasks.begin();
  for (std::size_t nth = 0; nth < workload.jobs.size(); ++nth) {
    const auto& job = workload.jobs[nth];
    const auto& indices = job.options->indices;
    for (Position position = 0; position < indices.tasks(); ++position, ++task) {
      const auto index = indices.index_at(position);
      append_cell(index ? job.name + "_" + std::to_string(*index) : job.name, text_);
      for (const auto time :
           {job.submit > schedule.until ? endless : job.submit, task->start, task->end}) {
        text_ += ',';
        append_seconds(time, text_);
      }
      text_ += ',';
      append_seats(std::span{schedule.seats}.subspan(task->first_seat, task->seats), workload,
                   text_);
      text_ += ',';
      append_last_cells(nth);
      text_ += '\n';
      if (text_.size() >= buffer_bytes) flush();
    }
  }
  flush();
}

void ScheduleFile::flush() {
  if (!os::write_all(file_.get(), text_)) os::throw_system_error("cannot write " + name_);
  text_.clear();
}

}  // namespace rota::daemon
