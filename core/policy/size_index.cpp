#include "core/policy/size_index.hpp"

#include <algorithm>
#include <ext/pb_ds/assoc_container.hpp>
#include <ext/pb_ds/tree_policy.hpp>

namespace rota::policy {
namespace {

/// This keeps a shape beside its planned length, so that a search need not follow the pointer.
struct ShapeLength {
  Duration planned{};
  Shape* shape = nullptr;
};

struct Entry {
  ShapeLength own;
  WaitingJob* job = nullptr;
};

/// Each node of a tree knows the shortest and the longest job in its subtree.
struct Extremes {
  ShapeLength shortest;
  ShapeLength longest;
};

/// The tree calls this on each node whose subtree has changed.
template <class ConstNode, class Node, class Less, class Allocator>
struct KeepExtremes {
  using metadata_type = Extremes;

  void operator()(Node node, ConstNode none) const {
    Extremes all{(*node)->second.own, (*node)->second.own};
    for (const auto& child : {node.get_l_child(), node.get_r_child()}) {
      if (child == none) continue;
      const auto& theirs = child.get_metadata();
      if (theirs.shortest.planned < all.shortest.planned) all.shortest = theirs.shortest;
      if (theirs.longest.planned > all.longest.planned) all.longest = theirs.longest;
    }
    const_cast<Extremes&>(node.get_metadata()) = all;
  }
};

using Tree = __gnu_pbds::tree<OrderKey, Entry, std::less<>, __gnu_pbds::rb_tree_tag, KeepExtremes>;

/// Searches one tree once. It asks the test only about limits that its answers so far leave open.
class Search {
 public:
  Search(const Tree& tree, const OrderKey& key, const SizeIndex::Test& test,
         SizeIndex::AlsoPasses also, const WaitingJob* best)
      : tree_(tree),
        key_(key),
        test_(test),
        shorter_pass_(also == SizeIndex::AlsoPasses::shorter),
        best_(best) {}

  /// Returns the first job of the subtree that lies between `key_` and `best_`, and passes.
  WaitingJob* first_in(Tree::node_const_iterator node) {
    for (; node != tree_.node_end(); node = node.get_r_child()) {
      const auto& extremes = node.get_metadata();
      if (!passes(shorter_pass_ ? extremes.shortest : extremes.longest)) break;
      const auto& [key, entry] = **node;
      if (!(key_ < key)) continue;
      if (auto* found = first_in(node.get_l_child())) return found;
      if (best_ != nullptr && best_->order_key() < key) break;
      if (passes(entry.own)) return entry.job;
    }
    return nullptr;
  }

 private:
  bool passes(const ShapeLength& one) {
    const auto hardness = shorter_pass_ ? one.planned : -one.planned;
    if (passed_ && hardness <= *passed_) return true;
    if (failed_ && hardness >= *failed_) return false;
    const bool result = test_(*one.shape);
    if (result) {
      passed_ = hardness;
    } else {
      failed_ = hardness;
    }
    return result;
  }

  const Tree& tree_;
  const OrderKey& key_;
  const SizeIndex::Test& test_;
  bool shorter_pass_;
  const WaitingJob* best_;
  std::optional<Duration> passed_;  ///< This is the hardest length that has passed.
  std::optional<Duration> failed_;  ///< This is the easiest length that has failed.
};

/// Jobs without a limit are a size of their own, because they may start on a worker that ends too
/// soon for a long job.
using Size = std::tuple<Resources, std::uint32_t, bool, bool, SharedRules>;

auto size_of(const WaitingJob& job) {
  const auto& request = job.shape->request;
  return std::tuple<const Resources&, std::uint32_t, bool, bool, const SharedRules&>{
      request.each, request.nodes, request.limit == endless, request.stages_files, request.rules};
}

}  // namespace

struct SizeIndex::Trees {
  std::map<Size, Tree, std::less<>> by_size;
};

SizeIndex::SizeIndex() : trees_(std::make_unique<Trees>()) {}

SizeIndex::~SizeIndex() = default;

void SizeIndex::insert(WaitingJob& job) {
  auto size = trees_->by_size.find(size_of(job));
  if (size == trees_->by_size.end()) size = trees_->by_size.try_emplace(Size{size_of(job)}).first;
  const ShapeLength own{.planned = job.shape->request.planned(), .shape = job.shape};
  size->second.insert({job.order_key(), Entry{.own = own, .job = &job}});
}

void SizeIndex::erase(const WaitingJob& job) {
  const auto size = find_existing(trees_->by_size, size_of(job));
  size->second.erase(job.order_key());
  if (size->second.empty()) trees_->by_size.erase(size);
}

std::size_t SizeIndex::sizes() const { return trees_->by_size.size(); }

std::size_t SizeIndex::jobs() const {
  std::size_t count = 0;
  for (const auto& [size, tree] : trees_->by_size) count += tree.size();
  return count;
}

WaitingJob* SizeIndex::first_behind(const OrderKey& key, const Test& test, AlsoPasses also,
                                    WaitingJob* best) const {
  for (const auto& [size, tree] : trees_->by_size) {
    if (auto* found = Search{tree, key, test, also, best}.first_in(tree.node_begin())) best = found;
  }
  return best;
}

}  // namespace rota::policy
