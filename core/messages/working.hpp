// Messages between the resource actor and a worker.
//
// They talk in a session, which the worker opens with a `Hello` that lists all that it holds.
// Within it, `Orders` and `Report`s are numbered: a repeat is dropped, and a gap ends the session.
// So a lost message, a new connection and a restarted scheduler are all mended in the same way.
#pragma once

#include "core/messages/scheduling.hpp"

namespace rota::inline messages {

struct Hello {
  struct Held {
    Attempt attempt;
    bool ended = false;
    ROTA_FIELDS(attempt, ended)
  };
  std::uint64_t session = 0;  ///< Rises with each new one.
  WorkerInfo worker;
  std::vector<Held> held;
  Duration time_left = endless;
  ROTA_FIELDS(session, worker, held, time_left)
};

/// What the instance's settings mean for a worker.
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
  WorkerSettings terms;
  std::string path;
  ROTA_FIELDS(session, name, folder, now, terms, path)
};

/// The instance does not follow this session.
struct Rejected {
  enum class Kind : std::uint8_t {
    rejoin,    ///< Open a new one.
    disowned,  ///< Its tasks were given up: kill them all, then open a new one.
    refused,   ///< Go away.
  };
  std::uint64_t session = 0;
  Kind kind = Kind::rejoin;
  std::string message;
  ROTA_FIELDS(session, kind, message)
};

struct Launch {
  Attempt attempt;
  Program program;                 ///< Its table is the task's row alone.
  std::vector<std::string> hosts;  ///< By rank.
  ROTA_FIELDS(attempt, program, hosts)
};

/// An attempt's chunks up to `sequence` need not be kept any longer.
struct OutputReceipt {
  WorkerId worker{};
  AttemptId attempt{};
  std::uint64_t sequence = 0;
  ROTA_FIELDS(worker, attempt, sequence)
};

/// From the journal to the resource actor, which passes each receipt on.
struct OutputStored {
  std::vector<OutputReceipt> receipts;
  ROTA_FIELDS(receipts)
};

/// A task is ready for its standard input from `offset` on. It travels on to `rota run`.
struct InputWanted {
  JobId job{};
  AttemptId attempt{};
  std::uint64_t offset = 0;
  ROTA_FIELDS(job, attempt, offset)
};

/// The answer of `rota run`. Without an attempt, it only says who feeds the job.
struct Input {
  InputWanted place;
  std::string bytes;  ///< Empty at the end of the input.
  ROTA_FIELDS(place, bytes)
};

/// Its lists apply in the order in which they are declared.
struct Orders {
  std::uint64_t session = 0;
  std::uint64_t sequence = 0;
  std::optional<Slice> slice;     ///< When the child whose worker this is has been resized.
  std::vector<Attempt> regrants;  ///< Running ones, with what they now hold.
  std::vector<Launch> launches;
  std::vector<Launch> successors;
  bool recall = false;
  std::vector<AttemptId> stops;
  std::vector<std::pair<AttemptId, Duration>> limits;
  std::vector<Input> input;
  std::vector<OutputReceipt> receipts;
  std::vector<AttemptId> recorded;
  bool dismissed = false;
  std::optional<WorkerSettings> terms;  ///< When they have changed.
  ROTA_FIELDS(session, sequence, launches, successors, recall, stops, limits, input, receipts,
              recorded, dismissed, terms, slice, regrants)
};

/// An empty one is a heartbeat, and is answered.
struct Report {
  struct Exit {
    AttemptId attempt{};
    Result result;
    std::optional<AttemptId> successor;  ///< It took over the allocation, at the result's end.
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
  std::vector<AttemptId>
      vacated;  ///< They need their resources no more. It applies before `exits`.
  std::optional<CacheNews> cache;
  ROTA_FIELDS(session, sequence, output, exits, returned, wants, presence, vacated, cache)
};

/// Counts one direction of a session.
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
