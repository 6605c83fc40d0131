// Groups take turns: this is EASY backfill in which the group that has used the fewest CPU seconds
// goes first. Rota stores the sums, so they outlast a restart.
#include <iomanip>
#include <rota/ordered_easy.hpp>
#include <sstream>
#include <stdexcept>

namespace {

using namespace rota::plugin;

class Turns : public OrderedEasy {
 public:
  using OrderedEasy::OrderedEasy;

  void on_task_ended(const Pass& /*pass*/, const TaskEnd& end) override {
    const auto& job = end.task.job;
    const auto cpus = static_cast<double>(job.cpus_milli * job.nodes) / 1000;
    used_[std::string{job.group}] += cpus * seconds_in(end.run_time);
  }

  std::string save_state() const override {
    std::ostringstream text;
    text.precision(15);
    for (const auto& [group, seconds] : used_) text << std::quoted(group) << ' ' << seconds << '\n';
    return text.str();
  }

  void restore_state(std::string_view state) override {
    std::istringstream text{std::string{state}};
    for (std::string group; text >> std::quoted(group);) {
      if (!(text >> used_[group])) throw std::runtime_error("a group has no sum");
    }
  }

  std::map<std::string, double> counters() const override { return used_; }

 private:
  double rank(const JobInfo& job) override { return used_[std::string{job.group}]; }

  std::map<std::string, double> used_;
};

}  // namespace

ROTA_PLUGIN(Turns)
