#include "core/sim/tree_replay.hpp"

#include <deque>

#include "core/model/assert.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/sim/hosts.hpp"
#include "core/sim/timing.hpp"
#include "core/sim/tree_recorder.hpp"

namespace rota::sim {
namespace {

/// Timers may go on for ever while tasks wait that never start. After so many the replay ends.
constexpr std::size_t most_fruitless_instants = 100'000;
/// So many passes at one instant, with no start or end, can only be a loop.
constexpr std::size_t most_fruitless_tree_passes = 100'000;

constexpr Address user{Role::client, 1};

/// Delivers the messages of a tree, and moves the clock. It does the work of the root's hub and of
/// each child router.
class TreeReplay {
 public:
  TreeReplay(const Workload& workload, const Tree& tree, const Destinations& destinations,
             const ReplaySetup& setup)
      : workload_(workload),
        tree_(tree),
        setup_(setup),
        recorder_(workload, tree),
        hosts_(workload.workers, now_) {
    auto parts = divide_jobs(workload, tree, destinations);
    for (std::size_t index = 0; index < count_; ++index) {
      const auto site = site_of(index);
      nodes_.emplace_back(std::move(parts[index]), tree.instances[index].settings, site, setup);
      by_number_[site.instance] = index;
    }
  }

  ReplayedTree run() {
    nodes_[0].result.has_started = true;
    start(0);
    run_policies();
    for (std::size_t index = 0; index < count_; ++index) {
      if (nodes_[index].is_up && !nodes_[index].is_closed) arrivals_.set(index, now_);
    }
    for (auto next = now_; next != never; next = next_instant()) {
      if (next.time_since_epoch() > setup_.until) {
        recorder_.schedule().until = setup_.until;
        break;
      }
      now_ = next;
      settle();
      submit_jobs();
      run_policies();
      recorder_.shares().review(now_);
    }
    return finish();
  }

 private:
  struct Node {
    Node(InstanceJobs jobs, const Settings& settings, const Site& site, const ReplaySetup& setup)
        : number(site.instance), job(site.job), scheduler(std::move(jobs), settings, site, setup) {}

    InstanceId number;
    JobId job;
    ReplayScheduler scheduler;
    bool is_up = false;      ///< The parent has started the scheduler.
    bool is_closed = false;  ///< The instance or an ancestor has ended, so it takes no more jobs.
    ReplayedTree::Instance result;
  };
  struct Letter {
    std::size_t instance = 0;  ///< The envelope's addresses are those within this instance.
    Envelope envelope;
  };

  /// The instance's parent must have its node already.
  Site site_of(std::size_t index) const {
    if (index == 0) return {};
    const auto& instance = tree_.instances[index];
    const auto& parent = nodes_[instance.parent];
    const auto& siblings = parent.scheduler.children();
    const JobId job{
        static_cast<std::uint64_t>(std::ranges::lower_bound(siblings, index) - siblings.begin()) +
        1};
    return {.path = instance.path,
            .size = instance.size(),
            .instance = ChildId{job}.number_below(parent.number),
            .parent = parent.number,
            .job = job};
  }

  ReplayedTree finish() {
    ReplayedTree result{.schedule = std::move(recorder_.schedule())};
    const auto until = result.schedule.until;
    const auto end = until == endless ? recorder_.last_event() : TimePoint{until};
    for (std::size_t index = 0; index < count_; ++index) {
      auto& instance = result.instances.emplace_back(std::move(nodes_[index].result));
      instance.own = nodes_[index].scheduler.finish();
      instance.longest_below_share = recorder_.shares().longest_below_share(index, end);
      instance.requeued = recorder_.requeued_in(index);
    }
    return result;
  }

  /// Returns the next time at which anything happens, or `never` if the replay is over.
  TimePoint next_instant() {
    const auto event = std::min(arrivals_.next(), hosts_.next_end());
    const auto timer = std::min({turns_.next(), passes_.next(), hosts_.next_wake()});
    const bool is_fruitless = event == never && recorder_.last_event() < now_;
    fruitless_instants_ = is_fruitless ? fruitless_instants_ + 1 : 0;
    const bool is_over =
        event == never && (!recorder_.shares().has_waiting_tasks() || timer > end_of_time ||
                           fruitless_instants_ > most_fruitless_instants);
    return is_over ? never : std::min(event, timer);
  }

  /// All instances get their jobs before any acts on them, so that none is first to ask for room.
  void submit_jobs() {
    while (arrivals_.next() <= now_) {
      std::vector<std::size_t> due;
      while (const auto index = arrivals_.take_due(now_)) due.push_back(*index);
      for (const auto index : due) {
        auto& client = nodes_[index].scheduler.client();
        auto request = client.take_submission(now_);
        arrivals_.set(index, request ? now_ : client.next_arrival_after(now_));
        if (request) submit(index, std::move(*request));
      }
      settle();
    }
  }

  void submit(std::size_t index, Submit&& request) {
    mail_.push_back({index, {.from = user, .to = {Role::queue}, .message = std::move(request)}});
  }

  /// Runs all but the policies until nobody has anything more to say.
  void settle() {
    while (!mail_.empty() ||
           std::min({hosts_.next_end(), hosts_.next_wake(), turns_.next()}) <= now_) {
      for (; !mail_.empty(); mail_.pop_front())
        route(mail_.front().instance, mail_.front().envelope);
      hosts_.advance(now_);
      collect_from_hosts();
      if (!mail_.empty()) continue;
      if (const auto place = turns_.take_due(now_)) {
        turns_.set(*place, nodes_[reversed(*place)].scheduler.advance(now_));
        collect_from(reversed(*place));
      }
    }
  }

  /// Runs passes until no policy has news.
  void run_policies() {
    settle();
    std::size_t fruitless_passes = 0;
    while (const auto place = passes_.take_due(now_)) {
      const auto index = reversed(*place);
      const auto events = recorder_.events();
      // A plugin that asks for a pass at once gets it at the next instant.
      passes_.set(*place, std::max(nodes_[index].scheduler.run_policy(now_), now_ + Duration{1}));
      collect_from(index);
      settle();
      fruitless_passes = recorder_.events() == events ? fruitless_passes + 1 : 0;
      if (fruitless_passes > most_fruitless_tree_passes + 100 * count_) {
        throw Error("at " + duration_text(now_.time_since_epoch()) + ", the policy of " +
                    tree_.instances[index].path + " runs pass after pass and starts nothing");
      }
    }
  }

  /// Descendants take their turns and passes first, so that a parent sees what they all need.
  std::size_t reversed(std::size_t index) const { return count_ - 1 - index; }

  void collect_from(std::size_t index) {
    for (auto& envelope : nodes_[index].scheduler.take_mail())
      mail_.push_back({index, std::move(envelope)});
  }

  void collect_from_hosts() {
    for (auto& envelope : hosts_.take_mail()) mail_.push_back({0, std::move(envelope)});
  }

  void route(std::size_t index, Envelope& envelope) {
    auto& to = envelope.to;
    const bool is_foreign = is_of_the_scheduler(to.role) && to.id != 0;
    // A message that leaves a child names it as the sender.
    if (index > 0 && (is_foreign || to.role == Role::worker))
      envelope.from.id = raw(nodes_[index].number);
    if (is_foreign) {
      deliver(existing(by_number_, InstanceId{std::exchange(to.id, 0)}), envelope);
    } else if (to.role == Role::worker) {
      if (auto* orders = std::get_if<Orders>(&envelope.message)) add_runtimes(index, *orders);
      hosts_.deliver(envelope, now_);
      collect_from_hosts();
    } else if (to.role == Role::child_router) {
      handle(
          envelope.message, [&](const Children& children) { on_children(index, children); },
          [&](ToChild& message) { pass_down(index, envelope.request, message); });
    } else if (to == parent_as_client) {
      pass_up(index, envelope);
    } else if (const auto* failure = std::get_if<Failure>(&envelope.message)) {
      throw InputError(failure->message);
    } else if (to.role != Role::client && to.role != Role::process) {
      deliver(index, envelope);
    }
  }

  void deliver(std::size_t index, Envelope& envelope) {
    auto& node = nodes_[index];
    if (envelope.to.role == Role::policy) {
      passes_.set(reversed(index), now_);
    } else {
      turns_.set(reversed(index), now_);
    }
    recorder_.on_message(index, node.scheduler, envelope, now_);
    node.scheduler.deliver(envelope, now_);
    collect_from(index);
  }

  /// Gives each task its own run time, since those of one job may differ.
  void add_runtimes(std::size_t index, Orders& orders) const {
    for (auto& launch : orders.launches) {
      const auto& task = launch.attempt.task;
      const auto job = nodes_[index].scheduler.origin_of(task.job);
      if (!job) continue;
      auto options = *launch.program.options;
      options.process.runtime = workload_.jobs[*job].runtime_of(task.position);
      launch.program.options = share(std::move(options));
    }
  }

  void start(std::size_t index) {
    nodes_[index].is_up = true;
    turns_.set(reversed(index), now_);
    if (auto children = nodes_[index].scheduler.take_children())
      submit(index, std::move(*children));
  }

  void on_children(std::size_t parent, const Children& children) {
    std::set<std::size_t> alive;
    for (const auto& row : children.rows) {
      const auto child = nodes_[parent].scheduler.child_of(row.job);
      auto& node = nodes_[child];
      if (!row.has_ended) alive.insert(child);
      if (row.running) node.result.has_started = true;
      if (row.life == 0 || node.is_up) continue;
      start(child);
      mail_.push_back({parent,
                       {.from = {Role::child_router},
                        .to = {Role::queue},
                        .message = ChildConnected{row.id()}}});
    }
    for (const auto child : nodes_[parent].scheduler.children()) {
      if (nodes_[child].is_up && !nodes_[child].is_closed && !alive.contains(child)) close(child);
    }
  }

  void close(std::size_t child) {
    nodes_[child].result.ended = now_;
    for (auto index = child, end = tree_.end_of_subtree(child); index < end; ++index) {
      nodes_[index].is_closed = true;
      arrivals_.set(index, never);
      recorder_.shares().on_closed(index);
    }
  }

  void pass_down(std::size_t parent, std::uint64_t number, ToChild& message) {
    mail_.push_back(
        {nodes_[parent].scheduler.child_of(message.child.job),
         {.from = parent_as_client,
          .to = {Role::queue},
          .request = number,
          .message = std::visit([](auto& request) { return Message{std::move(request)}; },
                                message.request)}});
  }

  void pass_up(std::size_t child, Envelope& envelope) {
    const auto pass = [&](auto& reply) {
      mail_.push_back({tree_.instances[child].parent,
                       {.from = {Role::child_router},
                        .to = {Role::queue},
                        .request = envelope.request,
                        .message = FromChild{{nodes_[child].job}, std::move(reply)}}});
    };
    if (auto* done = std::get_if<Done>(&envelope.message)) pass(*done);
    if (auto* failure = std::get_if<Failure>(&envelope.message)) pass(*failure);
  }

  const Workload& workload_;
  const Tree& tree_;
  const ReplaySetup& setup_;
  std::size_t count_ = tree_.instances.size();
  TimePoint now_{};
  TreeRecorder recorder_;
  ReplayHosts hosts_;
  std::deque<Node> nodes_;
  std::map<InstanceId, std::size_t> by_number_;
  std::deque<Letter> mail_;
  Alarms arrivals_{count_};
  // These two number the instances in reverse.
  Alarms turns_{count_};   ///< These are for each instance's queue and resource actor.
  Alarms passes_{count_};  ///< These are for the policies.
  std::size_t fruitless_instants_ = 0;
};

}  // namespace

ReplayedTree replay_tree(const Workload& workload, const Tree& tree,
                         const Destinations& destinations, const ReplaySetup& setup) {
  return TreeReplay{workload, tree, destinations, setup}.run();
}

}  // namespace rota::sim
