// The policy's view of the workers, now and to come, and the matcher that finds room on them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/messages/scheduling.hpp"
#include "core/model/inline_vector.hpp"
#include "core/model/ledger.hpp"
#include "core/policy/contenders.hpp"

namespace rota::policy {

/// A start time, and a worker for each of a job's nodes.
struct Slot {
  TimePoint start{};
  InlineVector<WorkerId> workers;

  bool operator==(const Slot&) const = default;
};

/// In the order of the `placement` parameter's choices.
enum class Placement : std::uint8_t { first_fit, best_fit, spread, random };

/// Counts the times that room may have appeared on a worker.
using Opening = std::uint64_t;

/// A Bloom filter of labels with their values. It spares most workers the comparison of strings.
using LabelBits = std::uint64_t;

/// All the jobs with one request. What is learned about one of them holds for the rest.
struct Shape {
  Request request;
  std::vector<Need> need;  ///< For each class of worker; empty where it is too large, or tainted.
  bool placeable = false;  ///< Enough open workers could hold it.
  /// There are such workers, and either enough others could hold it or no other takes tasks at all.
  bool avoids_failing_workers = false;
  std::size_t users = 0;
  std::uint64_t serial = 0;
  std::uint64_t rules_hash = 0;       ///< 0 if it has none.
  LabelBits suspects = ~LabelBits{};  ///< Its rules bar no worker that has none of these.
  /// If `--require` leaves it few workers: a list that has them all, in the order of joining.
  std::optional<std::vector<WorkerId>> shortlist;

  /// At that opening it had no room now, or none ever. Only a worker that has opened since can
  /// change that: time alone cannot, because a booking whose end has come is moved or removed.
  Opening no_room_now_at = 0;
  Opening no_room_ever_at = 0;
  Opening scanned_at = 0;
  std::size_t scanned = 0;  ///< At that opening, the workers before this one have no room now.
  std::uint64_t lasting_room_at = 0;  ///< A value of the timeline's `closing_`.
  std::uint64_t fenced_in = 0;        ///< A pass.
  std::uint64_t ties_seen = 0;        ///< A value of the timeline's `loosening_`.
  std::uint64_t withheld_in = 0;      ///< A pass.
  std::string withheld_for;
};

class Timeline {
 public:
  /// Keeps some jobs off a worker for one pass, for the sake of another job.
  struct Bar {
    std::uint64_t pass = 0;
    JobId job{};
  };
  struct Worker {
    WorkerId id{};
    std::string name;
    std::size_t kind = 0;  ///< Its class: equal workers share one.
    bool open = false;
    bool is_failing = false;       ///< The tasks of one job after another have failed on it.
    bool is_disk_crowded = false;  ///< It takes no task that stages files for now.
    LabelBits label_bits = 0;
    TimePoint ends = never;
    std::int64_t reservations = 0;
    Bar claim;  ///< Against jobs without a limit that would leave less than `claimed`.
    Resources claimed;
    Bar fence;  ///< Against every job.
    Ledger ledger;
    Profile profile;
    GpuPlan gpus;
    Labels labels;
    std::uint64_t serial = 0;
    std::map<const Shape*, std::int64_t> running;  ///< How many tasks of each.
  };

  void set_placement(Placement placement) { placement_ = placement; }

  void update_worker(const WorkerChanged& event);
  /// Nothing may be booked on it.
  void resize_worker(Worker& worker, const Resources& capacity);
  void remove_worker(WorkerId id);
  /// `review_shapes` must follow.
  void set_failing(WorkerId id, bool is_failing);
  void set_disk_crowded(WorkerId id, bool is_crowded);
  Worker* find(WorkerId id) const;
  /// In the order in which they joined.
  const std::vector<std::unique_ptr<Worker>>& workers() const { return workers_; }
  const Resources& capacity_of(const Worker& worker) const {
    return classes_[worker.kind].capacity;
  }
  const Taints& taints_of(const Worker& worker) const { return classes_[worker.kind].taints; }
  const Neighbours& neighbours() const { return neighbours_; }
  /// The last time at which the shape could start there: before the worker ends, and while the
  /// tasks that it must be with still run.
  TimePoint latest_start(const Worker& worker, const Shape& shape) const {
    const auto latest = shape.request.latest_start(worker.ends);
    if ((shape.suspects & worker.label_bits) == 0) return latest;
    return std::min(latest, latest_by_rules(worker, *shape.request.rules));
  }
  /// Whether the worker is open, large enough and allowed, for a start at that time.
  bool suits(const Worker& worker, const Shape& shape, TimePoint start) const {
    return worker.open && !shape.need[worker.kind].empty() && start <= latest_start(worker, shape);
  }
  /// Whether it suits the shape, and is not avoided for its failures.
  bool could_hold(const Worker& worker, const Shape& shape, TimePoint start) const {
    return suits(worker, shape, start) && !(worker.is_failing && shape.avoids_failing_workers);
  }
  /// Brings every `Shape::placeable` up to date with the workers, and says whether one changed.
  bool review_shapes();
  /// Whether a task has started or ended that some shape must be with.
  bool has_company_changed() const { return !changed_company_.empty(); }
  /// Like `review_shapes`, for those shapes alone.
  bool review_company();
  /// From then on, some shape is too long for a worker that could hold it until then.
  TimePoint next_review() const { return next_review_; }
  void set_now(TimePoint now);
  /// That of the last pass.
  TimePoint now() const { return now_; }
  /// How many open workers could hold one node of the shape. It may stop counting at `enough`.
  std::size_t candidates(const Shape& shape, std::size_t enough = SIZE_MAX) const;
  /// Those that meet any of its preferences, in the order of joining.
  std::vector<WorkerId> favourites(const Shape& shape) const;

  /// Each use of a shape is ended by one `drop`.
  Shape& use(const Request& request);
  void drop(Shape& shape);

  /// Forgets claims and fences.
  void begin_pass();
  /// Plans `sign` tasks of the shape on a worker, or takes them back when it is negative.
  void book(const Shape& shape, Worker& worker, TimePoint from, TimePoint to, std::int64_t sign);

  /// Whether `fit_now` would give a slot.
  bool has_room_now(Shape& shape);
  bool has_room_now(const Worker& worker, const Shape& shape) const;
  /// A slot that starts now, on resources that are really free.
  std::optional<Slot> fit_now(Shape& shape);
  std::optional<Slot> fit_now_among(Shape& shape, const std::function<bool(WorkerId)>& is_wanted);
  std::optional<Slot> earliest(Shape& shape);
  /// How many tasks of the shape, up to `most`, `earliest` would give that same future slot in a
  /// row.
  std::uint32_t tasks_for(const Shape& shape, const Slot& slot, std::uint32_t most) const;
  /// Whether tasks without a limit keep it from having any.
  bool has_no_slot(Shape& shape);
  bool has_endless_bookings() const { return endless_bookings_ > 0; }
  /// The GPUs that the shape would get on those workers, if it could really start there now.
  std::optional<std::vector<Part>> parts_on(const Shape& shape, const Slot& slot) const;
  /// Whether the slot names the right number of distinct, open workers that are large enough.
  bool is_possible(const Shape& shape, const Slot& slot) const;
  /// Whether the plan has room for the shape on those workers now, whatever they really have.
  bool plan_has_room(const Shape& shape, const Slot& slot) const;
  bool plan_has_room(const Shape& shape, const Worker& worker) const;
  bool plan_has_room(const Resources& need, Duration length, const Worker& worker) const;

  // For the rest of the pass, and for the sake of `job`:
  /// keeps what the shape needs from jobs without a limit, on the workers that are closest to
  /// fitting it, and keeps those jobs from wherever else they would keep it off those;
  void claim(const Shape& shape, JobId job);
  /// keeps every job off the workers that the shape could use, and says whether any is left;
  bool fence(Shape& shape, JobId job);
  /// keeps every job off these workers.
  void fence(const Slot& slot, JobId job);
  /// Says why the plugin starts no task of the shape, although it may fit.
  void withhold(Shape& shape, std::string why) const {
    shape.withheld_in = pass_;
    shape.withheld_for = std::move(why);
  }
  std::string_view why_withheld(const Shape& shape) const {
    return shape.withheld_in == pass_ ? shape.withheld_for : std::string_view{};
  }
  /// Whether some job must be with the shape's tasks.
  bool has_company(const Shape& shape) const;
  bool holds(const Bar& bar) const { return bar.pass == pass_; }
  /// Whether a task of the shape would take what a claim keeps on that worker.
  bool takes_claimed_room(const Worker& worker, const Shape& shape) const;

 private:
  struct Class {
    Resources capacity;
    Taints taints;
    std::size_t open = 0;  ///< Less those in `ending_`.
  };

  // timeline.cpp
  std::size_t class_of(const Resources& capacity, const Taints& taints);
  void set_open(Worker& worker, bool open);
  bool has_only_failing_workers() const;
  bool review(Shape& shape);
  void on_opened(const Worker& worker);
  void put_up(Bar& bar, Worker& worker, JobId job);

  // reach.cpp
  static LabelBits bits_of(const Labels& labels);
  static LabelBits suspects_of(const Rules& rules);
  TimePoint latest_by_rules(const Worker& worker, const Rules& rules) const;
  /// Those that a selector without `!` names, in the order of joining; nothing if over `most`.
  std::optional<std::vector<WorkerId>> named_by(const Selector& selector, std::size_t most) const;
  void put_in_order(std::vector<WorkerId>& workers) const;
  bool breaks_a_claim(const Worker& worker, const Rules& rules) const;
  void draw_up_shortlist(Shape& shape) const;
  /// Takes note of a shape's rules, or forgets them when `sign` is -1.
  void watch_rules(Shape& shape, std::int64_t sign);
  void book_ties(const Rules& rules, const Worker& worker, TimePoint from, TimePoint to,
                 std::int64_t sign);

  // matching.cpp
  /// Whether it is known that no worker that has opened since then passes the test.
  template <class Test>
  bool none_opened_since(Opening then, Test test) const;
  /// Forgets what a shape has learned, if a task elsewhere may have made way for it.
  void forget_if_loosened(Shape& shape) const;
  bool may_use(const Worker& worker, const Shape& shape) const;
  bool gpus_and_ties_allow(const Request& request, const Worker& worker) const;
  bool wants_a_choice(const Shape& shape) const;
  /// Leaves the workers that have room in `fitting_`: all of them, or only as many as are needed.
  bool find_room_now(Shape& shape, bool all);
  bool still_has_no_room_ever(Shape& shape) const;
  bool find_room_ever(Shape& shape, TimePoint& start);
  double room_left(const Worker& worker) const;
  Slot choose(const Shape& shape, TimePoint start);

  std::vector<std::unique_ptr<Worker>> workers_;
  std::unordered_map<WorkerId, Worker*> by_id_;
  std::map<std::pair<std::string, std::string>, std::set<WorkerId>> by_label_;
  std::uint64_t serials_ = 0;          ///< Of workers and shapes.
  std::vector<const Worker*> ending_;  ///< The open ones that have an end.
  TimePoint next_review_ = never;
  std::vector<Class> classes_;
  std::map<Request, Shape> shapes_;
  Placement placement_ = Placement::first_fit;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): replays must repeat.
  TimePoint now_{};
  std::uint64_t pass_ = 1;
  Opening opening_ = 1;
  std::vector<const Worker*> opened_;  ///< The latest openings' workers, the newest last.
  std::uint64_t closing_ = 1;          ///< Rises when room may have been lost for good.
  std::int64_t endless_bookings_ = 0;
  std::size_t open_workers_ = 0;
  std::size_t failing_workers_ = 0;
  std::size_t fenced_workers_ = 0;     ///< Of the open ones, in this pass.
  std::vector<const Worker*> barred_;  ///< In this pass.
  /// The claims of this pass whose jobs have ties, and so need more than their own workers kept.
  std::vector<std::pair<SharedRules, const Worker*>> tied_claims_;

  Neighbours neighbours_;
  std::int64_t tied_shapes_ = 0;  ///< Those with `--with` or `--apart`.
  std::uint64_t loosening_ = 0;   ///< Rises when one of those may have been given way.
  std::map<std::string, std::set<Shape*>> companions_;  ///< By the tag that they must be with.
  std::set<std::string> changed_company_;

  // Scratch space.
  std::vector<const Worker*> fitting_;
  std::vector<Contender> contenders_;
};

}  // namespace rota::policy
