#include "top/worker_lines.hpp"

#include <fmt/format.h>

#include "core/model/text.hpp"

namespace rota::top {
namespace {

struct WorkerColumns {
  int name = 0;
  int bar = 0;
  int cpus = 0;
  int memory = 0;
  int gpus = 0;
};

std::string cpus_in_use(const Load::Worker& worker) {
  return milli_text(worker.allocated.cpus_milli) + "/" + milli_text(worker.capacity.cpus_milli);
}

std::string memory_in_use(const Load::Worker& worker) {
  const auto used = worker.allocated.mem_bytes;
  return (used > 0 ? size_text(used) : "0") + "/" + size_text(worker.capacity.mem_bytes);
}

std::string label_of(const Load::Worker& worker) {
  return worker.state.empty() || worker.state == "up" ? worker.name
                                                      : worker.name + " (" + worker.state + ")";
}

/// Names each GPU with its share if that fits. Otherwise each GPU has one sign: `#` if it is full,
/// `+` if it is partly used, and `-` if it is free.
std::string gpus_in_use(const Load::Worker& worker, int width) {
  if (worker.capacity.gpus_milli == 0) return "-";
  const auto sum =
      milli_text(worker.allocated.gpus_milli) + "/" + milli_text(worker.capacity.gpus_milli);
  if (worker.gpus.empty()) return sum;
  auto named = sum;
  std::string signs;
  for (const auto& [id, milli] : worker.gpus) {
    named += fmt::format(" {}:{}%", id, milli * 100 / whole);
    signs += milli >= whole ? '#' : milli > 0 ? '+' : '-';
  }
  return std::ssize(named) <= width ? named : sum + " [" + signs + "]";
}

WorkerColumns worker_columns(const std::vector<Load::Worker>& workers, int columns) {
  const auto widest = [&](int least, auto text_of) {
    for (const auto& worker : workers)
      least = std::max(least, static_cast<int>(text_of(worker).size()));
    return least;
  };
  WorkerColumns widths{.name = std::min(widest(6, label_of), columns / 4),
                       .bar = std::clamp(columns / 12, 4, 20)};
  widths.cpus = widths.bar + 4 + widest(3, cpus_in_use);
  widths.memory = widths.bar + 4 + widest(3, memory_in_use);
  widths.gpus = columns - widths.name - widths.cpus - widths.memory - 3;
  return widths;
}

}  // namespace

Lines worker_lines(const Load& load, GpuDetail detail, int columns) {
  if (load.worker_count == 0)
    return {Line{}.add("No worker is here at present.", Line::rest, Style::odd)};
  auto workers = load.workers;
  if (load.worker_count > 1) {
    workers.insert(workers.begin(), load.all)->name = fmt::format("all {}", load.worker_count);
  }
  const auto widths = worker_columns(workers, columns);
  const bool has_gpus = load.all.capacity.gpus_milli > 0;
  Lines lines{Line{}
                  .add("WORKER", widths.name, Style::heading)
                  .add("CPUS", widths.cpus, Style::heading)
                  .add("MEMORY", widths.memory, Style::heading)
                  .add(has_gpus ? "GPUS" : "", Line::rest, Style::heading)};
  for (const auto& worker : workers) {
    const auto& used = worker.allocated;
    const auto& all = worker.capacity;
    lines.emplace_back()
        .add(label_of(worker), widths.name,
             label_of(worker) == worker.name ? Style::plain : Style::odd)
        .add(bar_text(used.cpus_milli, all.cpus_milli, widths.bar) + " " + cpus_in_use(worker),
             widths.cpus)
        .add(bar_text(used.mem_bytes, all.mem_bytes, widths.bar) + " " + memory_in_use(worker),
             widths.memory)
        .add(has_gpus ? gpus_in_use(worker, widths.gpus) : "");
    if (detail == GpuDetail::in_one_line) continue;
    for (const auto& [id, milli] : worker.gpus) {
      lines.emplace_back()
          .add("", widths.name + widths.cpus + widths.memory + 2)
          .add(fmt::format("GPU {} {} {}%", id, bar_text(milli, whole, widths.bar),
                           milli * 100 / whole));
    }
  }
  return lines;
}

}  // namespace rota::top
