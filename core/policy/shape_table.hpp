#pragma once

#include <map>
#include <set>

#include "core/policy/worker_table.hpp"

namespace rota::policy {

/// Holds one `Shape` for each request that a waiting job or a running task has, and knows whether
/// the workers could hold it. The tasks that a shape must be `--with` are called its *company*.
///
/// Invariant: a shape exists for exactly as long as it has a user.
class ShapeTable {
 public:
  explicit ShapeTable(const WorkerTable& workers) : workers_(workers) {}

  /// Returns the shape of the request. It stays valid until a matching call of `release`.
  Shape& acquire(const Request& request);
  /// Adds one more user to a shape that has one.
  static Shape& acquire(Shape& shape) {
    ++shape.users;
    return shape;
  }
  void release(Shape& shape);
  const std::map<Request, Shape>& all() const { return shapes_; }

  /// Brings every shape up to date with the workers. Returns whether any `placeable` or
  /// `avoids_failing_workers` has changed.
  bool review_all();
  /// Returns the time at which some shape becomes too long for the workers that could hold it so
  /// far.
  TimePoint next_review() const { return next_review_; }
  void request_review(TimePoint time) { next_review_ = time; }

  /// Returns whether any shape has `--with` or `--apart`.
  bool has_tied_shapes() const { return tied_shapes_ > 0; }
  /// Returns whether some shape must be `--with` a tag of this one.
  bool is_company(const Shape& shape) const;
  /// Notes that a task of the shape has started or ended. Returns whether it is anybody's company.
  bool on_started_or_ended(const Shape& shape);
  bool has_company_changed() const { return !changed_tags_.empty(); }
  /// Does what `review_all` does, for only the shapes whose company has changed.
  bool review_company();

  void check_invariants() const;

 private:
  struct Shortlist {
    std::shared_ptr<const std::vector<WorkerId>> workers;
    std::size_t shapes = 0;  ///< So many shapes share it.
  };

  /// Returns whether either of those two flags has changed.
  bool review(Shape& shape);

  void renew_shortlist(Shape& shape) const;
  void register_ties(Shape& shape);
  void forget_ties(Shape& shape);

  const WorkerTable& workers_;
  std::map<Request, Shape> shapes_;
  std::uint64_t latest_serial_ = 0;
  std::map<std::vector<Selector>, Shortlist> shortlists_;  ///< The key is a `--require`.

  TimePoint next_review_ = never;
  std::size_t tied_shapes_ = 0;
  std::map<std::string, std::set<Shape*>> shapes_by_with_tag_;
  std::set<std::string> changed_tags_;
};

}  // namespace rota::policy
