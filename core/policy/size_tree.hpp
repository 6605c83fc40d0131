// This is the inside of `SizeIndex`. Its library header is slow to compile, so only the files that
// search the trees include it.
#pragma once

#include <ext/pb_ds/assoc_container.hpp>
#include <ext/pb_ds/tree_policy.hpp>

#include "core/policy/size_index.hpp"

namespace rota::policy {

/// A bound has the least, or the most, that some jobs of one class ask for.
struct Bound {
  Extent extent;
  Shape* shape = nullptr;  ///< One of the jobs has this shape and just that extent. It may be null.

  /// Moves the bound so that it takes in the other too. `pick` chooses between two amounts.
  template <class Pick>
  void widen(const Bound& other, Pick pick) {
    const Extent both{pick(extent.planned, other.extent.planned),
                      pick(extent.mem_bytes, other.extent.mem_bytes),
                      pick(extent.disk_bytes, other.extent.disk_bytes)};
    if (both == extent) return;
    *this = {both, both == other.extent ? other.shape : nullptr};
  }
};

/// Holds the jobs of one size class in their order. Each node sums up the jobs below it.
class SizeTree {
 public:
  struct Entry {
    Bound own;
    WaitingJob* job = nullptr;
    mutable std::optional<double>
        weight;  ///< `find_lowest_scores` sets the weights as it needs them.
  };
  struct Summary {
    Bound least;
    Bound most;
    const OrderKey* first = nullptr;
    mutable std::optional<double> least_weight;
  };

 private:
  /// The tree calls this on each node whose subtree has changed.
  template <class ConstNode, class MutableNode, class Less, class Allocator>
  struct KeepSummary {
    using metadata_type = Summary;

    void operator()(MutableNode node, ConstNode none) const {
      const auto& [key, entry] = **node;
      Summary all{.least = entry.own, .most = entry.own, .first = &key};
      const auto add = [&all](const Summary& below) {
        all.least.widen(below.least, [](auto one, auto other) { return std::min(one, other); });
        all.most.widen(below.most, [](auto one, auto other) { return std::max(one, other); });
      };
      if (const auto left = node.get_l_child(); left != none) {
        add(left.get_metadata());
        all.first = left.get_metadata().first;
      }
      if (const auto right = node.get_r_child(); right != none) add(right.get_metadata());
      const_cast<Summary&>(node.get_metadata()) = all;
    }
  };
  using Jobs = __gnu_pbds::tree<OrderKey, Entry, std::less<>, __gnu_pbds::rb_tree_tag, KeepSummary>;

 public:
  using Node = Jobs::node_const_iterator;

  std::size_t size() const { return jobs_.size(); }
  void insert(WaitingJob& job) {
    const Bound own{Extent::of(job.shape->request), job.shape};
    jobs_.insert({job.order_key(), Entry{.own = own, .job = &job}});
  }
  void erase(const WaitingJob& job) { jobs_.erase(job.order_key()); }

  Node root() const { return jobs_.node_begin(); }
  bool is_end(Node node) const { return node == jobs_.node_end(); }
  /// Returns the shape of one of the jobs. The tree must not be empty.
  const Shape& any_shape() const { return *(*root())->second.own.shape; }
  /// Returns a shape that has the bound's extent. If no job has one, it is made up, and is valid
  /// only until the next call.
  Shape& shape_for(const Bound& bound) {
    return bound.shape != nullptr ? *bound.shape : make_up(bound.extent);
  }
  /// Returns the smallest shape of the class, which has room wherever any of its jobs has.
  Shape& floor() { return shape_for(root().get_metadata().least); }

 private:
  /// These shapes stand for no job.
  struct MadeUp {
    Shape floor;  ///< It has the least extent of the whole tree, and keeps its memo.
    Shape other;
  };

  Shape& make_up(const Extent& extent);

  Jobs jobs_;
  std::unique_ptr<MadeUp> made_up_;
};

struct SizeIndex::Trees {
  /// Jobs without a limit are a class of their own, because they may start on a worker that ends
  /// too soon for a long job. The first two numbers are the bit widths of the memory and the disk.
  using Numbers = std::array<std::int64_t, 8>;
  using Class = std::tuple<Numbers, decltype(Resources::named), SharedRules>;

  std::map<Class, SizeTree, std::less<>> by_class;
};

}  // namespace rota::policy
