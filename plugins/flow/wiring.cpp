#include "wiring.hpp"

#include <bit>
#include <set>
#include <utility>

namespace rota::plugin {
namespace {

/// However few its tasks, a group gets this many arcs for each unit of width.
constexpr std::int64_t least_arcs = 3;
/// A cell or a worker needs at least this many arcs for its load to have a rising cost.
constexpr std::size_t arcs_of_a_target = 4;

/// An opening is the workers of a cell on which a group fits, and which it likes equally.
struct Opening {
  std::size_t cell = 0;
  std::uint32_t members = 0;  ///< This has a bit for each of them.
  int preference = 0;
};
static_assert(Cells::most_members <= 32);

/// This says how many arcs a group has, and how many workers those lead to.
struct Reach {
  std::int64_t arcs = 0;
  std::int64_t workers = 0;

  void add_arc_to(std::int64_t more_workers) {
    ++arcs;
    workers += more_workers;
  }
  bool meets(const Reach& wanted, std::int64_t times = 1) const {
    return arcs >= times * wanted.arcs && workers >= times * wanted.workers;
  }
};

/// Makes one wiring, a group at a time.
class Wirer {
 public:
  Wirer(Pass& pass, const Cells& cells, std::int64_t width, std::size_t most_arcs)
      : pass_(pass),
        cells_(cells),
        width_(width),
        most_arcs_(most_arcs),
        states_(cells.all.size()) {
    for (std::size_t nth = 0; nth < states_.size(); ++nth) {
      states_[nth].load = cells.all[nth].used.share_of(cells.all[nth].capacity);
      by_load_.emplace(states_[nth].load, nth);
    }
  }

  Wiring wire(const std::vector<Group>& groups) {
    for (const auto& group : groups) {
      const auto waiting_arcs = std::min(group.items.size(), most_waiting_arcs);
      if (!has_arcs_for(waiting_arcs + 1)) break;
      arcs_ += waiting_arcs;
      add(group);
      ++wiring_.groups;
    }
    return std::move(wiring_);
  }

 private:
  struct State {
    double load = 0;       ///< This includes a guess at what the groups so far will add.
    std::size_t turn = 0;  ///< This member gets the next arc to a single worker.
    bool is_target = false;
    bool is_split = false;  ///< Some arc goes to a single worker, so each needs a node.
  };

  /// Returns whether so many more arcs fit, with enough to spare for the last one to split a cell.
  bool has_arcs_for(std::size_t more) const {
    return arcs_ + more + (Cells::most_members + 1) * (arcs_of_a_target + 1) <= most_arcs_;
  }
  bool is_whole(const Opening& opening) const {
    return std::cmp_equal(std::popcount(opening.members), cells_.all[opening.cell].workers.size());
  }

  void add(const Group& group) {
    const auto& info = group.items.front()->info;
    const auto first = wiring_.routes.size();
    wanted_ = {.arcs = least_arcs * width_, .workers = group.tasks * width_};
    if (const auto few = pass_.shortlist(group.job())) {
      take(group, openings_among(group, *few));
    } else {
      if (info.has_preferences) take(group, openings_among(group, pass_.favourites(group.job())));
      take(group, least_loaded_openings(group));
    }
    guess_loads(group, std::span{wiring_.routes}.subspan(first));
  }

  /// Adds the worker to one of the openings from `first` on, which are those of its cell.
  void try_worker(const Group& group, Cells::Seat seat, std::vector<Opening>& openings,
                  std::size_t first) const {
    const auto worker = cells_.all[seat.cell].workers[seat.member];
    if (!pass_.has_room(group.job(), worker)) return;
    const int preference =
        group.items.front()->info.has_preferences ? pass_.preference(group.job(), worker) : 0;
    while (first < openings.size() && openings[first].preference != preference) ++first;
    if (first == openings.size()) openings.push_back({.cell = seat.cell, .preference = preference});
    openings[first].members |= 1U << seat.member;
  }

  std::vector<Opening> openings_among(const Group& group,
                                      const std::vector<Worker>& workers) const {
    std::vector<Cells::Seat> seats;
    for (const auto worker : workers) {
      if (const auto found = cells_.seats.find(worker); found != cells_.seats.end())
        seats.push_back(found->second);
    }
    std::ranges::sort(seats, {}, &Cells::Seat::cell);
    std::vector<Opening> openings;
    for (std::size_t first = 0; const auto& seat : seats) {
      if (first < openings.size() && openings[first].cell != seat.cell) first = openings.size();
      try_worker(group, seat, openings, first);
    }
    return openings;
  }

  std::vector<Opening> least_loaded_openings(const Group& group) {
    // Whole cells take fewer arcs, so the search goes on for them up to this many times as far.
    constexpr std::int64_t overshoot = 8;
    std::vector<Opening> openings;
    Reach whole;
    Reach any;
    for (const auto& [load, cell] : by_load_) {
      if (whole.meets(wanted_) || any.meets(wanted_, overshoot)) {
        wiring_.is_sample = true;
        break;
      }
      if (!cells_.all[cell].free().covers(group.items.front()->size)) continue;
      const auto first = openings.size();
      for (std::size_t member = 0; member < cells_.all[cell].workers.size(); ++member)
        try_worker(group, {cell, member}, openings, first);
      for (const auto& opening : std::span{openings}.subspan(first)) {
        const auto workers = std::popcount(opening.members);
        any.add_arc_to(workers);
        if (is_whole(opening)) whole.add_arc_to(workers);
      }
    }
    return openings;
  }

  /// Adds routes to the best of the openings, until the group reaches far enough.
  void take(const Group& group, std::vector<Opening> openings) {
    std::ranges::stable_sort(openings, {}, [&](const Opening& opening) {
      const auto handicap =
          is_whole(opening) ? 0 : group.size.share_of(cells_.all[opening.cell].capacity);
      return std::pair{-opening.preference, states_[opening.cell].load + handicap};
    });
    Reach reach;
    const auto add_route = [&](const Opening& opening, std::optional<std::size_t> member) {
      if (reach.meets(wanted_) || !has_arcs_for(1)) {
        wiring_.is_sample = true;
        return;
      }
      auto& state = states_[opening.cell];
      const auto members = cells_.all[opening.cell].workers.size();
      wiring_.routes.push_back({.group = wiring_.groups,
                                .cell = opening.cell,
                                .member = member,
                                .preference = opening.preference});
      reach.add_arc_to(member ? 1 : static_cast<std::int64_t>(members));
      arcs_ += std::exchange(state.is_target, true) ? 1 : 1 + arcs_of_a_target;
      if (member && !std::exchange(state.is_split, true)) arcs_ += members * (arcs_of_a_target + 1);
      if (member) state.turn = *member + 1;
    };
    for (const auto& opening : openings) {
      if (is_whole(opening)) {
        add_route(opening, std::nullopt);
        continue;
      }
      const auto members = cells_.all[opening.cell].workers.size();
      for (std::size_t nth = 0, turn = states_[opening.cell].turn; nth < members; ++nth) {
        if (const auto member = (turn + nth) % members; ((opening.members >> member) & 1U) != 0)
          add_route(opening, member);
      }
    }
  }

  /// Raises the loads by what the group will probably add, so that the next groups sample other
  /// cells.
  void guess_loads(const Group& group, std::span<const Route> routes) {
    const auto workers_of = [&](const Route& route) {
      return static_cast<double>(route.member ? 1 : cells_.all[route.cell].workers.size());
    };
    double workers = 0;
    for (const auto& route : routes) workers += workers_of(route);
    for (const auto& route : routes) {
      const auto& cell = cells_.all[route.cell];
      auto& load = states_[route.cell].load;
      auto node = by_load_.extract({load, route.cell});
      load += static_cast<double>(group.tasks) * workers_of(route) / workers *
              group.size.share_of(cell.capacity) / static_cast<double>(cell.workers.size());
      node.value().first = load;
      by_load_.insert(std::move(node));
    }
  }

  Pass& pass_;
  const Cells& cells_;
  std::int64_t width_;
  std::size_t most_arcs_;
  std::vector<State> states_;
  std::set<std::pair<double, std::size_t>> by_load_;
  Wiring wiring_;
  std::size_t arcs_ = 0;
  Reach wanted_;  ///< The group that is being wired should reach this far.
};

}  // namespace

Wiring wire(Pass& pass, const std::vector<Group>& groups, const Cells& cells, std::int64_t width,
            std::size_t most_arcs) {
  return Wirer{pass, cells, width, most_arcs}.wire(groups);
}

}  // namespace rota::plugin
