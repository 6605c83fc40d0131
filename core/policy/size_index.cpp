#include "core/policy/size_index.hpp"

#include <algorithm>
#include <ext/pb_ds/assoc_container.hpp>
#include <ext/pb_ds/tree_policy.hpp>

namespace rota::policy {
namespace {

struct Timed {
  Duration planned{};
  Shape* shape = nullptr;
};

struct Entry {
  Timed own;
  Waiting* job = nullptr;
};

/// Of the jobs in a subtree.
struct Extremes {
  Timed shortest;
  Timed longest;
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

/// One search of one tree. It asks the test only about limits that its answers so far leave open.
class Search {
 public:
  Search(const Tree& tree, const OrderKey& rank, const SizeIndex::Test& test, SizeIndex::Also also,
         const Waiting* best)
      : tree_(tree),
        rank_(rank),
        test_(test),
        short_ones_(also == SizeIndex::Also::shorter),
        best_(best) {}

  Waiting* below(Tree::node_const_iterator node) {
    for (; node != tree_.node_end(); node = node.get_r_child()) {
      const auto& extremes = node.get_metadata();
      if (!passes(short_ones_ ? extremes.shortest : extremes.longest)) break;
      const auto& [rank, entry] = **node;
      if (!(rank_ < rank)) continue;
      if (auto* found = below(node.get_l_child())) return found;
      if (best_ != nullptr && best_->ticket.rank < rank) break;
      if (passes(entry.own)) return entry.job;
    }
    return nullptr;
  }

 private:
  bool passes(const Timed& one) {
    const auto hardness = short_ones_ ? one.planned : -one.planned;
    if (passed_ && hardness <= *passed_) return true;
    if (failed_ && hardness >= *failed_) return false;
    const bool result = test_(*one.shape);
    (result ? passed_ : failed_) = hardness;
    return result;
  }

  const Tree& tree_;
  const OrderKey& rank_;
  const SizeIndex::Test& test_;
  bool short_ones_;
  const Waiting* best_;
  std::optional<Duration> passed_;
  std::optional<Duration> failed_;
};

/// Jobs without a limit are apart: they may start on a worker that ends too soon for a long one.
using Size = std::tuple<Resources, std::uint32_t, bool, bool, SharedRules>;

auto size_of(const Waiting& job) {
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

void SizeIndex::insert(Waiting& job) {
  auto size = trees_->by_size.find(size_of(job));
  if (size == trees_->by_size.end()) size = trees_->by_size.try_emplace(Size{size_of(job)}).first;
  size->second.insert({job.ticket.rank, {{job.shape->request.planned(), job.shape}, &job}});
}

void SizeIndex::erase(const Waiting& job) {
  const auto size = trees_->by_size.find(size_of(job));
  size->second.erase(job.ticket.rank);
  if (size->second.empty()) trees_->by_size.erase(size);
}

std::size_t SizeIndex::sizes() const { return trees_->by_size.size(); }

Waiting* SizeIndex::first_behind(const OrderKey& rank, const Test& test, Also also,
                                 Waiting* best) const {
  for (const auto& [size, tree] : trees_->by_size) {
    if (auto* found = Search{tree, rank, test, also, best}.below(tree.node_begin())) best = found;
  }
  return best;
}

}  // namespace rota::policy
