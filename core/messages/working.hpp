// These messages go between the resource actor and a worker.
//
// The two talk in a session, which the worker opens with a `Hello` that lists all the attempts that
// it holds. Within a session, `Orders` and `Report`s are numbered: a repeat is dropped, and a gap
// ends the session. So one path repairs a lost message, a new connection and a restarted scheduler.
//
// A slice ends with a goodbye: a `Report` that says `gone`, and stands outside any session. The
// slice repeats it until its child answers with `Rejected`, which the child does once its journal
// has no attempt there. So a launch that crosses the end of a lease is known never to have run.
#pragma once

#include "core/messages/scheduling.hpp"
#include "core/model/costs.hpp"

namespace rota::inline messages {

struct Hello {
  struct Held {
    Attempt attempt;
    bool ended = false;
    bool never_ran = false;  ///< It has ended before any process of it was started here.
    ROTA_FIELDS(attempt, ended, never_ran)
  };
  std::uint64_t session = 0;  ///< Each new session has a higher number.
  WorkerInfo worker;
  std::vector<Held> held;
  Duration time_left = endless;
  TimePoint sent{};  ///< This is by the worker's clock.
  /// The instance's clock was this far ahead in the last session. The starts in `held` are by that
  /// clock, which a restart of the scheduler may have replaced.
  Duration clock_offset{};
  bool is_repeat = false;  ///< The worker has sent a `Hello` for this session before.
  ROTA_FIELDS(session, worker, held, time_left, sent, clock_offset, is_repeat)
};

/// Holds what the instance's settings mean for a worker.
struct WorkerSettings {
  Duration heartbeat{};
  std::int64_t output_limit_bytes = 0;

  bool operator==(const WorkerSettings&) const = default;
  ROTA_FIELDS(heartbeat, output_limit_bytes)
};

struct Welcome {
  std::uint64_t session = 0;
  std::string name;
  std::string folder;
  TimePoint now{};
  WorkerSettings worker_settings;
  std::string path;
  TimePoint hello_sent{};  ///< This repeats `Hello::sent`.
  ROTA_FIELDS(session, name, folder, now, worker_settings, path, hello_sent)
};

/// Tells a worker that the instance does not accept its session.
struct Rejected {
  enum class Kind : std::uint8_t {
    rejoin,  ///< The worker should open a new session.
    /// The instance has given up the worker's tasks. The worker should kill them all, and then open
    /// a new session.
    disowned,
    refused,  ///< The worker should exit.
    /// A child has not heard from a slice, and so knows neither its id nor its session. It sends
    /// this to the worker that has the lease, and the slice sends its `Hello` or a `Report` at
    /// once.
    unheard,
  };
  std::uint64_t session = 0;
  Kind kind = Kind::rejoin;
  std::string message;
  ROTA_FIELDS(session, kind, message)
};

struct Launch {
  Attempt attempt;
  Program program;  ///< The program's table has only the task's own row.
  /// This has the host of each rank.
  std::vector<std::string> hosts;
  std::string task_key;  ///< With this key, the task reaches its instance from another machine.
  bool has_headroom = false;         ///< The instance keeps headroom for this successor.
  std::vector<std::string> workers;  ///< A Slurm job of several nodes gets each worker's name.

  ROTA_FIELDS(attempt, program, hosts, task_key, has_headroom, workers)
};

/// Says that the worker need no longer keep an attempt's chunks up to `sequence`.
struct OutputReceipt {
  WorkerId worker{};
  AttemptId attempt{};
  std::uint64_t sequence = 0;
  ROTA_FIELDS(worker, attempt, sequence)
};

/// The journal sends this to the resource actor, which passes each receipt on.
struct OutputStored {
  std::vector<OutputReceipt> receipts;
  ROTA_FIELDS(receipts)
};

/// Says that a task is ready for its standard input from `offset` on. The message travels on to
/// `rota run`.
struct InputWanted {
  JobId job{};
  AttemptId attempt{};
  std::uint64_t offset = 0;
  ROTA_FIELDS(job, attempt, offset)
};

/// `rota run` answers `InputWanted` with this. Without an attempt, it only says which client feeds
/// the job.
struct Input {
  InputWanted place;
  std::string bytes;  ///< An empty string marks the end of the input.
  ROTA_FIELDS(place, bytes)
};

/// Tells a worker what to do. The lists apply in the order in which they are declared.
struct Orders {
  std::uint64_t session = 0;
  std::uint64_t sequence = 0;
  /// Each of these elastic leases grows by that much.
  std::vector<std::pair<AttemptId, Slice>> grants;
  std::vector<Attempt> resized_attempts;  ///< These running attempts now hold other resources.
  std::vector<Launch> launches;
  std::vector<Launch> successors;
  bool recall = false;
  std::vector<std::pair<AttemptId, Signal>> signals;
  std::vector<AttemptId> stops;
  std::vector<AttemptId> warned;  ///< These of `stops` get their warning signal first.
  std::vector<AttemptId>
      reruns;  ///< These of `stops` count as stopped, even past their time limit.
  /// The children of these leases have no scheduler any more, or have gone on without them. Their
  /// slices drop what they hold, and wait for no answer.
  std::vector<AttemptId> orphans;
  std::vector<std::pair<AttemptId, Duration>> limits;
  std::vector<Input> input;
  std::vector<OutputReceipt> receipts;
  std::vector<AttemptId> recorded;
  std::optional<Slice> given_back;  ///< An elastic child gives this much of its slice back.
  /// A slice is to start its instance's policy actor, which dials the hub under this address.
  std::optional<WorkerId> policy;
  bool dismissed = false;
  std::optional<WorkerSettings> worker_settings;  ///< This is set when the settings have changed.
  ROTA_FIELDS(session, sequence, launches, successors, recall, stops, limits, input, receipts,
              recorded, dismissed, worker_settings, grants, resized_attempts, given_back, policy,
              orphans, warned, signals, reruns)
};

/// Tells the resource actor what has happened on a worker. An empty report is a heartbeat, and is
/// answered.
struct Report {
  struct Exit {
    AttemptId attempt{};
    Result result;
    /// This successor took over the allocation at the result's end.
    std::optional<AttemptId> successor;
    ROTA_FIELDS(attempt, result, successor)
  };
  enum class Presence : std::uint8_t { working, leaving, gone };

  std::uint64_t session = 0;
  std::uint64_t sequence = 0;
  std::vector<Chunk> output;
  std::vector<Exit> exits;
  std::vector<AttemptId> returned;
  std::vector<InputWanted> wants;
  Presence presence = Presence::working;
  /// These attempts need their resources no more, or are leases whose command has ended. This list
  /// applies before `exits`.
  std::vector<AttemptId> vacated;
  std::optional<CacheNews> cache;
  /// Each of these elastic leases has shrunk by that much. This list applies before `exits`.
  std::vector<std::pair<AttemptId, Slice>> given_back;
  std::map<AttemptId, TaskUse> uses;  ///< These running attempts have been measured anew.
  // Only a slice sets the remaining members.
  std::optional<Slice> granted;         ///< The slice has grown by this much.
  Shared<Costs> costs;                  ///< Keepers have spent this on the slice's tasks.
  std::optional<Result> policy_result;  ///< The process of the policy actor has ended like this.
  ROTA_FIELDS(session, sequence, output, exits, returned, wants, presence, vacated, cache,
              given_back, granted, costs, policy_result, uses)
};

/// Numbers the messages in one direction of a session.
class Sequence {
 public:
  enum class Arrival { next, repeat, gap };

  std::uint64_t take() { return ++last_; }
  Arrival accept(std::uint64_t number) {
    if (number <= last_) return Arrival::repeat;
    if (number > last_ + 1) return Arrival::gap;
    ++last_;
    return Arrival::next;
  }

 private:
  std::uint64_t last_ = 0;
};

}  // namespace rota::inline messages
