// This part times a pass that places a whole batch, beside a smaller batch.
#include "tests/bench/harness.hpp"
#include "tests/support/cases.hpp"

namespace rota::test {
namespace {

constexpr std::size_t some_workers = 800;
/// This part takes more rounds than the others, because a pass is short and its time varies by
/// half.
constexpr int placement_rounds = 15;

class Replays {
 public:
  Replays(const PlacementCase& one, const std::string& preset)
      : command_(fmt::format("rota sim --json --until 0 --preset {} {}", preset,
                             one.write_to(shell_))) {}

  void run() {
    json_ = must(shell_, command_);
    if (number_after("\"unstarted\":", json_) > 0) throw Error("not all tasks started: " + json_);
    times_.push_back(number_after("\"slowest_pass_s\":", json_));
  }
  double pass_s() const { return median_of(times_); }
  double arcs() const { return number_after("\"max_arcs\":", json_); }

 private:
  Shell shell_;
  std::string command_;
  std::string json_;
  std::vector<double> times_;
};

void measure_growth(const char* name, PlacementCase (*make)(unsigned, std::size_t)) {
  Replays small{make(1, some_workers), "flow"};
  Replays large{make(1, 10 * some_workers), "flow"};
  for (int round = 0; round < placement_rounds; ++round) {
    small.run();
    large.run();
  }
  fmt::print(
      "{}: {:.1f} ms with {} arcs; ten times as large: "
      "{:.1f} ms with {} arcs, {:.1f} x\n",
      name, 1e3 * small.pass_s(), small.arcs(), 1e3 * large.pass_s(), large.arcs(),
      large.pass_s() / small.pass_s());
}

void measure_loners(const char* preset) {
  constexpr int pairs = 21;
  auto groups = small_groups(1, some_workers);
  Replays without{groups, preset};
  add_loners(groups, 100);
  Replays with{groups, preset};
  for (int round = 0; round < pairs; ++round) {
    without.run();
    with.run();
  }
  fmt::print(
      "{}: 100 more jobs with --apart, median of {}: {:.1f} ms in place of {:.1f} ms, {:+.1f}%\n",
      preset, pairs, 1e3 * with.pass_s(), 1e3 * without.pass_s(),
      100 * (with.pass_s() / without.pass_s() - 1));
}

}  // namespace

void measure_placement() {
  fmt::print("The slowest pass of flow, for 15,200 tasks on 800 workers, in turn, median of {}\n",
             placement_rounds);
  measure_growth("groups that each shun a worker", shunning_groups);
  measure_growth("groups that all differ in size", small_groups);
  for (const char* preset : {"flow", "easy"}) measure_loners(preset);
}

}  // namespace rota::test
