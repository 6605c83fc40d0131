// This is the inside of `SizeIndex`. Its library header is slow to compile, so only the files that
// search the trees include it.
#pragma once

#include <ext/pb_ds/assoc_container.hpp>
#include <ext/pb_ds/tree_policy.hpp>

#include "core/policy/size_index.hpp"

namespace rota::policy {

/// A bound has the least, or the most, that some jobs of one class ask for.
struct Bound {
  JobSize size;
  Shape* shape = nullptr;  ///< One of the jobs has this shape and just that size. It may be null.

  /// Moves the bound so that it takes in the other too. `pick` chooses between two amounts.
  template <class Pick>
  void widen(const Bound& other, Pick pick) {
    const JobSize both{pick(size.planned, other.size.planned),
                       pick(size.mem_bytes, other.size.mem_bytes),
                       pick(size.disk_bytes, other.size.disk_bytes)};
    if (both == size) return;
    *this = {both, both == other.size ? other.shape : nullptr};
  }
};

/// Holds the jobs of one size class in their order. Each node sums up the jobs below it.
class SizeTree {
 public:
  struct Entry {
    Bound own;
    WaitingJob* job = nullptr;
    /// `find_lowest_scores` sets the weights as it needs them.
    mutable std::optional<double> weight;
  };

 private:
  /// Each part of a summary is worked out when it is first read, so a burst of changes costs
  /// little.
  struct Summary {
    mutable bool knows_least = false;  ///< This is about `first` too.
    mutable bool knows_most = false;
    mutable Bound least;
    mutable const OrderKey* first = nullptr;
    mutable Bound most;
    mutable std::optional<double> least_weight;
  };
  /// The tree calls this on each node whose subtree has changed. The tree never constructs a new
  /// node's summary, so this must write each part without reading it, which `reset` would do.
  template <class ConstNode, class MutableNode, class Less, class Allocator>
  struct ForgetSummary {
    using metadata_type = Summary;

    void operator()(MutableNode node, ConstNode /*none*/) const {
      const Summary& summary = node.get_metadata();
      summary.knows_least = summary.knows_most = false;
      summary.least_weight = std::optional<double>{};
    }
  };
  using Jobs =
      __gnu_pbds::tree<OrderKey, Entry, std::less<>, __gnu_pbds::rb_tree_tag, ForgetSummary>;

 public:
  using Node = Jobs::node_const_iterator;

  std::size_t size() const { return jobs_.size(); }
  void insert(WaitingJob& job) {
    const Bound own{JobSize::of(job.shape->request), job.shape};
    jobs_.insert({job.order_key(), Entry{.own = own, .job = &job}});
  }
  void erase(const WaitingJob& job) { jobs_.erase(job.order_key()); }

  Node root() const { return jobs_.node_begin(); }
  bool is_end(Node node) const { return node == jobs_.node_end(); }
  // These four are about the jobs of a subtree.
  const Bound& least_in(Node node) const { return with_least(node).least; }
  const OrderKey& first_in(Node node) const { return *with_least(node).first; }
  const Bound& most_in(Node node) const;
  static std::optional<double>& least_weight_in(Node node) {
    return node.get_metadata().least_weight;
  }

  /// Returns the shape of one of the jobs. The tree must not be empty.
  const Shape& any_shape() const { return *(*root())->second.own.shape; }
  /// Returns a shape that has the bound's size. If no job has one, it is made up, and is valid
  /// only until the next call.
  Shape& shape_for(const Bound& bound) {
    return bound.shape != nullptr ? *bound.shape : make_up(bound.size);
  }
  /// Returns the smallest shape of the class, which has room wherever any of its jobs has.
  Shape& floor() { return shape_for(least_in(root())); }

 private:
  /// These shapes stand for no job.
  struct MadeUp {
    Shape floor;  ///< It has the least size of the whole tree, and keeps its memo.
    Shape other;
  };

  const Summary& with_least(Node node) const {
    if (!node.get_metadata().knows_least) find_least(node);
    return node.get_metadata();
  }
  void find_least(Node node) const;
  Shape& make_up(const JobSize& size);

  Jobs jobs_;
  std::unique_ptr<MadeUp> made_up_;
};

}  // namespace rota::policy
