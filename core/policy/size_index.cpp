#include "core/policy/size_index.hpp"

#include <algorithm>
#include <bit>

#include "core/policy/size_tree.hpp"

namespace rota::policy {
namespace {

/// Searches one tree once. It asks the test only about sizes that its latest answers leave open.
class FirstSearch {
 public:
  FirstSearch(SizeTree& tree, const OrderKey& key, const SizeIndex::Test& test,
              SizeIndex::AlsoPasses also, const WaitingJob* best)
      : tree_(tree),
        key_(key),
        test_(test),
        smaller_pass_(also == SizeIndex::AlsoPasses::smaller),
        best_(best) {}

  /// Returns the first job of the subtree that lies between `key_` and `best_`, and passes.
  WaitingJob* first_in(SizeTree::Node node) {
    for (; !tree_.is_end(node); node = node.get_r_child()) {
      if (is_too_late(tree_.first_in(node)) ||
          !passes(smaller_pass_ ? tree_.least_in(node) : tree_.most_in(node)))
        break;
      const auto& [key, entry] = **node;
      if (!(key_ < key)) continue;
      if (auto* found = first_in(node.get_l_child())) return found;
      if (is_too_late(key)) break;
      if (passes(entry.own)) return entry.job;
    }
    return nullptr;
  }

 private:
  bool is_too_late(const OrderKey& key) const {
    return best_ != nullptr && best_->order_key() < key;
  }
  bool is_no_harder(const JobSize& one, const JobSize& other) const {
    return smaller_pass_ ? one.is_within(other) : other.is_within(one);
  }
  bool passes(const Bound& bound) {
    if (passed_ && is_no_harder(bound.size, *passed_)) return true;
    if (failed_ && is_no_harder(*failed_, bound.size)) return false;
    const bool result = test_(tree_.shape_for(bound));
    auto& latest = result ? passed_ : failed_;
    latest = bound.size;
    return result;
  }

  SizeTree& tree_;
  const OrderKey& key_;
  const SizeIndex::Test& test_;
  bool smaller_pass_;
  const WaitingJob* best_;
  std::optional<JobSize> passed_;
  std::optional<JobSize> failed_;
};

auto class_of(const WaitingJob& job) {
  const auto& request = job.shape->request;
  const auto& each = request.each;
  const auto width = [](std::int64_t bytes) -> std::int64_t {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bytes)));
  };
  const std::int64_t flags = (request.limit == endless ? 1 : 0) + (request.stages_files ? 2 : 0) +
                             (job.is_filed_as_avoiding ? 4 : 0);
  const std::array<std::int64_t, 8> numbers{
      width(each.mem_bytes), width(each.disk_bytes),    each.cpus_milli, each.gpus_milli,
      request.nodes,         request.worker_disk_bytes, flags,           request.grace.count()};
  return std::tuple<std::array<std::int64_t, 8>, const decltype(each.named)&, const SharedRules&>{
      numbers, each.named, request.rules};
}

}  // namespace

struct SizeIndex::Trees {
  /// Jobs without a limit are a class of their own, because they may start on a worker that ends
  /// too soon for a long job. The first two numbers are the bit widths of the memory and the disk.
  using Numbers = std::array<std::int64_t, 8>;
  using Class = std::tuple<Numbers, decltype(Resources::named), SharedRules>;

  std::map<Class, SizeTree, std::less<>> by_class;
};

SizeIndex::SizeIndex() : trees_(std::make_unique<Trees>()) {}

SizeIndex::~SizeIndex() = default;

void SizeIndex::insert(WaitingJob& job) {
  auto& all = trees_->by_class;
  const auto key = class_of(job);
  auto tree = all.lower_bound(key);
  if (tree == all.end() || tree->first != key) tree = all.try_emplace(tree, Trees::Class{key});
  tree->second.insert(job);
}

void SizeIndex::erase(const WaitingJob& job) {
  const auto tree = find_existing(trees_->by_class, class_of(job));
  tree->second.erase(job);
  if (tree->second.size() == 0) trees_->by_class.erase(tree);
}

std::size_t SizeIndex::classes() const { return trees_->by_class.size(); }

std::size_t SizeIndex::jobs() const {
  std::size_t count = 0;
  for (const auto& [size_class, tree] : trees_->by_class) count += tree.size();
  return count;
}

std::vector<SizeTree*> SizeIndex::trees() {
  std::vector<SizeTree*> all;
  all.reserve(classes());
  for (auto& [size_class, tree] : trees_->by_class) all.push_back(&tree);
  return all;
}

WaitingJob* SizeIndex::first_behind(const OrderKey& key, const Test& test, AlsoPasses also,
                                    WaitingJob* best) {
  for (auto& [size_class, tree] : trees_->by_class) {
    if (auto* found = FirstSearch{tree, key, test, also, best}.first_in(tree.root())) best = found;
  }
  return best;
}

}  // namespace rota::policy
