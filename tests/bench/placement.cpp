// This part times a pass that places a whole batch, beside LEMON alone and beside a smaller batch.
#include "plugins/flow/network.hpp"
#include "tests/bench/harness.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/dice.hpp"

namespace rota::test {
namespace {

constexpr std::size_t some_workers = 800;
/// This part takes more rounds than the others, because a pass is short and its time varies by
/// half.
constexpr int placement_rounds = 15;

/// Times LEMON on 1,000 sources of 15 units. Each source has arcs of random cost to 99 of 1,000
/// places that take 16 units.
double seconds_of_lemon() {
  constexpr int nodes = 1000;
  Dice dice{1};
  plugin::Network network;
  std::vector<int> places;
  while (places.size() < nodes)
    network.add_arc(places.emplace_back(network.add_node()), plugin::Network::sink, 16, 0);
  for (int nth = 0; nth < nodes; ++nth) {
    const auto source = network.add_node(15);
    for (int arc = 0; arc < 99; ++arc)
      network.add_arc(source, places[static_cast<std::size_t>(dice.from(0, nodes - 1))], 15,
                      dice.from(1, 1000));
  }
  const auto start = std::chrono::steady_clock::now();
  network.solve();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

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
  std::vector<double> lemon;
  for (int round = 0; round < placement_rounds; ++round) {
    lemon.push_back(seconds_of_lemon());
    small.run();
    large.run();
  }
  fmt::print(
      "{}: {:.1f} ms with {} arcs, {:.2f} x LEMON on 100,000 arcs ({:.1f} ms); ten times as large: "
      "{:.1f} ms with {} arcs, {:.1f} x\n",
      name, 1e3 * small.pass_s(), small.arcs(), small.pass_s() / median_of(lemon),
      1e3 * median_of(lemon), 1e3 * large.pass_s(), large.arcs(), large.pass_s() / small.pass_s());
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
