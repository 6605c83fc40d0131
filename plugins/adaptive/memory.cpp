#include "memory.hpp"

#include <sstream>
#include <stdexcept>

namespace rota::plugin {
namespace {

constexpr std::size_t runs_to_keep = Estimate::most_samples - 2;
/// So many lists of runs fit in the room that a plugin's state may take.
constexpr std::size_t most_lists = 1200;

// A past run's weight is the product of these.
constexpr double weight_of_each_later_run = 0.8;
constexpr double weight_of_equal_limit = 8;
constexpr double weight_of_equal_width = 4;
// These two samples stand beside the past runs.
constexpr double weight_of_the_limit = 0.1;
constexpr double weight_of_a_quick_failure = 0.3;
/// This takes the place of the limit for a job that has none.
constexpr double long_run_s = 3600;

/// This is FNV-1a. Stored state holds its results, so it must never change.
std::uint64_t hash_of(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace

void Estimate::add(double run_s, double weight) {
  samples_.at(count_++) = {run_s, weight};
  weight_ += weight;
  run_s_ += weight * run_s;
  urgency_ += weight / std::max(run_s, shortest_run_s);
}

double Estimate::mean_past(double length_s) const {
  double sum = 0;
  for (const auto& [run_s, weight] : std::span{samples_}.first(count_))
    sum += weight * std::max(run_s - length_s, 0.0);
  return sum / weight_;
}

double Estimate::total_after(double age_s) const {
  // A task that has outlasted all its samples is taken to be two thirds of the way through.
  constexpr double beyond_the_samples = 1.5;
  double sum = 0;
  double weights = 0;
  for (const auto& [run_s, weight] : std::span{samples_}.first(count_)) {
    if (run_s < age_s) continue;
    sum += weight * run_s;
    weights += weight;
  }
  return weights > 0 ? sum / weights : beyond_the_samples * age_s;
}

Memory::Subject Memory::Subject::of(const JobInfo& job) {
  const auto group = hash_of(job.group);
  const auto width = (static_cast<std::uint64_t>(job.cpus_milli) * 1009 +
                      static_cast<std::uint64_t>(job.gpus_milli)) *
                         1013 +
                     job.nodes;
  return {.group = group,
          .category = hash_of(job.category, hash_of("\n", group)),
          .width = static_cast<std::uint32_t>(width),
          .limit_s = job.limit == no_limit ? 0 : seconds_in(job.limit - job.grace)};
}

void Memory::learn(const TaskEnd& end) {
  // A task that was stopped says only that it would have run longer.
  if (end.outcome == Outcome::stopped || end.outcome == Outcome::unstarted) return;
  const auto subject = Subject::of(end.task.job);
  const Run run{seconds_in(end.run_time), subject.limit_s, subject.width};
  add(subject.category, run);
  add(subject.group, run);
  if (runs_.size() > most_lists) forget_oldest();
}

void Memory::add(std::uint64_t key, const Run& run) {
  auto& [latest_first, revision] = runs_[key];
  if (latest_first.size() == runs_to_keep) latest_first.pop_back();
  latest_first.push_front(run);
  revision = ++latest_revision_;
}

// The quarter of the lists that have gone unused the longest are forgotten.
void Memory::forget_oldest() {
  std::vector<std::uint64_t> revisions;
  revisions.reserve(runs_.size());
  for (const auto& [key, runs] : runs_) revisions.push_back(runs.revision);
  const auto first_kept = revisions.begin() + std::ssize(revisions) / 4;
  std::ranges::nth_element(revisions, first_kept);
  std::erase_if(runs_, [&](const auto& entry) { return entry.second.revision < *first_kept; });
}

const Memory::Runs* Memory::runs_for(const Subject& subject) const {
  auto found = runs_.find(subject.category);
  if (found == runs_.end()) found = runs_.find(subject.group);
  return found == runs_.end() ? nullptr : &found->second;
}

std::uint64_t Memory::revision_of(const Subject& subject) const {
  const auto* runs = runs_for(subject);
  return runs == nullptr ? 0 : runs->revision;
}

Estimate Memory::recall(const Subject& subject) const {
  Estimate estimate;
  const auto* runs = runs_for(subject);
  if (runs == nullptr) return estimate;
  double recency = 1;
  for (const auto& run : runs->latest_first) {
    // People who raise a limit mostly expect a longer run, so a run counts as a part of its limit.
    const bool is_scaled = subject.limit_s > 0 && run.limit_s > 0;
    const auto run_s =
        subject.within_limit(is_scaled ? run.run_s / run.limit_s * subject.limit_s : run.run_s);
    estimate.add(run_s, recency * (run.limit_s == subject.limit_s ? weight_of_equal_limit : 1) *
                            (run.width == subject.width ? weight_of_equal_width : 1));
    recency *= weight_of_each_later_run;
  }
  return estimate;
}

Estimate Memory::estimate(const Subject& subject) const {
  auto estimate = recall(subject);
  const auto longest_s = subject.limit_s > 0 ? subject.limit_s : long_run_s;
  estimate.add(longest_s, weight_of_the_limit);
  estimate.add(std::min(shortest_run_s, longest_s), weight_of_a_quick_failure);
  return estimate;
}

// Each line has a list's key, its length and its runs. The oldest list and run come first.
std::string Memory::save() const {
  std::map<std::uint64_t, std::uint64_t> keys_by_revision;
  for (const auto& [key, runs] : runs_) keys_by_revision.emplace(runs.revision, key);
  std::ostringstream text;
  text.precision(12);
  for (const auto& [revision, key] : keys_by_revision) {
    const auto& runs = runs_.at(key).latest_first;
    text << key << ' ' << runs.size();
    for (auto run = runs.rbegin(); run != runs.rend(); ++run)
      text << ' ' << run->run_s << ' ' << run->limit_s << ' ' << run->width;
    text << '\n';
  }
  return text.str();
}

void Memory::restore(std::istream& text) {
  std::size_t count = 0;
  for (std::uint64_t key = 0; text >> key >> count;) {
    for (Run run; count > 0; --count) {
      if (!(text >> run.run_s >> run.limit_s >> run.width) || run.run_s < 0 || run.limit_s < 0)
        throw std::runtime_error("a run is malformed");
      add(key, run);
    }
  }
  if (!text.eof()) throw std::runtime_error("a list of runs is malformed");
}

}  // namespace rota::plugin
