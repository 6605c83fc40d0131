#include "core/policy/choosing.hpp"

#include <algorithm>
#include <limits>
#include <queue>

#include "core/policy/size_tree.hpp"

namespace rota::policy {
namespace {

bool is_within_depth(const OrderKey& key, const WaitingJob* past_depth) {
  return past_depth == nullptr || key < past_depth->order_key();
}

/// Returns how many tasks of that size fit in what is free, by the four amounts alone.
std::size_t times_in(const Resources& free, const Resources& each) {
  auto times = INT64_MAX;
  for (const auto kind : {&Resources::cpus_milli, &Resources::mem_bytes, &Resources::gpus_milli,
                          &Resources::disk_bytes}) {
    if (each.*kind > 0) times = std::min(times, free.*kind / each.*kind);
  }
  return static_cast<std::size_t>(std::clamp<std::int64_t>(times, 1, INT32_MAX));
}

/// Gathers the candidates of one size class after another.
class CandidateSearch {
 public:
  CandidateSearch(Timeline& timeline, const WaitingJob* past_depth, std::int64_t below,
                  std::size_t spare)
      : workers_(timeline.workers()),
        matcher_(timeline.matcher()),
        past_depth_(past_depth),
        below_(below),
        spare_(spare) {}

  void add(SizeTree& tree) {
    auto& floor = tree.floor();
    const auto before = found_.jobs.size();
    wanted_ = spare_;
    // If very many classes each have room on most workers, it is quicker to list every worker.
    const bool lists_workers = found_.workers.size() <= 2 * workers_.size();
    roomy_.clear();
    if (lists_workers) {
      const auto roomy = matcher_.workers_with_room(floor);
      if (roomy.empty()) return;
      roomy_.assign(roomy.begin(), roomy.end());
      for (const auto* worker : roomy)
        wanted_ += times_in(worker->resources.free(), floor.request.each);
    } else if (tree.size() > spare_) {
      // The search stops once it has found room for the whole class.
      matcher_.has_room_among(floor, [&](WorkerId worker) {
        wanted_ += times_in(workers_.at(worker).resources.free(), floor.request.each);
        return wanted_ >= tree.size();
      });
    }
    add_from(tree, tree.root());
    if (lists_workers && found_.jobs.size() > before)
      found_.workers.insert(found_.workers.end(), roomy_.begin(), roomy_.end());
  }

  Candidates finish() {
    std::erase_if(found_.jobs,
                  [&](const WaitingJob* job) { return job->order_key().priority < lowest_; });
    auto& workers = found_.workers;
    if (workers.size() > 2 * workers_.size()) {
      workers.clear();
      for (const auto& worker : workers_.all()) {
        if (worker->open) workers.push_back(worker.get());
      }
    }
    std::ranges::sort(workers, {}, &WorkerView::place);
    workers.erase(std::unique(workers.begin(), workers.end()), workers.end());
    return std::move(found_);
  }

 private:
  /// Adds the subtree's jobs in their order. Returns whether the search goes on behind them.
  bool add_from(SizeTree& tree, SizeTree::Node node) {
    for (; !tree.is_end(node); node = node.get_r_child()) {
      if (!is_within_depth(tree.first_in(node), past_depth_)) return false;
      if (!matcher_.has_room_now(tree.shape_for(tree.least_in(node)))) break;
      const auto& [key, entry] = **node;
      if (key.priority >= below_) continue;
      if (!add_from(tree, node.get_l_child()) || !is_within_depth(key, past_depth_)) return false;
      if (!matcher_.has_room_now(*entry.own.shape)) continue;
      if (wanted_ == 0) {
        found_.has_more = true;
        lowest_ = std::max(lowest_, key.priority);
        return false;
      }
      --wanted_;
      found_.jobs.push_back(entry.job);
    }
    return true;
  }

  const WorkerTable& workers_;
  Matcher& matcher_;
  const WaitingJob* past_depth_;
  std::int64_t below_;
  std::size_t spare_;
  Candidates found_;
  std::int32_t lowest_ = INT32_MIN;  ///< A job of this priority has been left out.
  // These two are about the present class.
  std::size_t wanted_ = 0;
  std::vector<const WorkerView*> roomy_;
};

/// A lead is a job, or a subtree none of whose jobs can come before its `rank`.
struct Lead {
  std::tuple<std::int64_t, double, TimePoint, JobId> rank;
  SizeTree* tree = nullptr;
  SizeTree::Node node;
  bool is_one_job = false;

  bool operator<(const Lead& other) const { return rank > other.rank; }
};

double weight_of(const SizeTree::Entry& entry, const Ranking& ranking) {
  if (!entry.weight) entry.weight = ranking.weight(*entry.job);
  return *entry.weight;
}

/// Works the weight out only where the subtree has changed since the last call.
double least_weight_in(const SizeTree& tree, SizeTree::Node node, const Ranking& ranking) {
  if (tree.is_end(node)) return std::numeric_limits<double>::infinity();
  auto& known = SizeTree::least_weight_in(node);
  if (!known) {
    known = std::min({weight_of((*node)->second, ranking),
                      least_weight_in(tree, node.get_l_child(), ranking),
                      least_weight_in(tree, node.get_r_child(), ranking)});
  }
  return *known;
}

}  // namespace

Candidates find_candidates(Timeline& timeline, Backlog& backlog, std::int64_t below,
                           std::size_t spare) {
  CandidateSearch search{timeline, backlog.first_past_depth(), below,
                         std::max<std::size_t>(spare, 1)};
  for (auto* tree : backlog.by_shape().fronts_by_size().trees()) search.add(*tree);
  return search.finish();
}

std::vector<WaitingJob*> find_lowest_scores(Matcher& matcher, Backlog& backlog,
                                            const Ranking& ranking, std::size_t most,
                                            const Matcher::WorkerTest& is_wanted) {
  const auto* past_depth = backlog.first_past_depth();
  std::priority_queue<Lead> leads;
  const auto follow = [&](SizeTree& tree, SizeTree::Node node, bool is_one_job) {
    if (tree.is_end(node)) return;
    const auto& [key, entry] = **node;
    const auto& first = is_one_job ? key : tree.first_in(node);
    if (!is_within_depth(first, past_depth)) return;
    const auto& [smallest, largest] = is_one_job
                                          ? std::tie(entry.own, entry.own)
                                          : std::tie(tree.least_in(node), tree.most_in(node));
    const auto weight =
        is_one_job ? weight_of(entry, ranking) : least_weight_in(tree, node, ranking);
    const auto lowest = ranking.score(tree.any_shape(), smallest.size, largest.size, first, weight);
    if (!lowest) return;
    leads.push({.rank = {-std::int64_t{first.priority}, *lowest, first.submitted, first.job},
                .tree = &tree,
                .node = node,
                .is_one_job = is_one_job});
  };
  for (auto* tree : backlog.by_shape().fronts_by_size().trees()) {
    if (matcher.has_room_now(tree->floor())) follow(*tree, tree->root(), false);
  }
  std::vector<WaitingJob*> jobs;
  while (!leads.empty() && jobs.size() < most) {
    const auto [rank, tree, node, is_one_job] = leads.top();
    leads.pop();
    const auto& entry = (*node)->second;
    auto& shape = tree->shape_for(is_one_job ? entry.own : tree->least_in(node));
    if (!(is_wanted ? matcher.has_room_among(shape, is_wanted) : matcher.has_room_now(shape)))
      continue;
    if (is_one_job) {
      jobs.push_back(entry.job);
      continue;
    }
    follow(*tree, node, true);
    follow(*tree, node.get_l_child(), false);
    follow(*tree, node.get_r_child(), false);
  }
  return jobs;
}

}  // namespace rota::policy
