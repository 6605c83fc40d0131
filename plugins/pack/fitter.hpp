#pragma once

#include <list>
#include <unordered_map>

#include "mix.hpp"

namespace rota::plugin {

/// Starts one task at a time, where it turns the least room into fragments. Workers with equal room
/// are judged once.
class Fitter {
 public:
  /// The fitter stays valid only for as long as every task is started through it.
  Fitter(Pass& pass, const Sizer& sizer, const Mix& mix, const std::vector<WorkerInfo>& workers);

  /// Starts the job's next task, if it fits anywhere.
  bool start(Job* job, const JobInfo& info, const Size& size);

 private:
  /// These workers all have the same room.
  struct Alike {
    Room room;
    std::vector<Worker> workers = {};
    std::optional<double> usable = {};  ///< This remembers `Mix::usable` of the room.
  };
  using Alikes = std::list<Alike>;
  /// An option is one place for a task. Of two options, the lesser is the better.
  struct Option {
    int preference = 0;
    double loss = 0;    ///< The task would make this much worth unusable.
    double left = 0;    ///< This much worth stays free. Of equal losses, the tighter fit wins.
    double device = 0;  ///< This much is free of the GPU that a fraction is to go on.
    Alikes::iterator alike = {};
    Worker worker{};

    bool operator<(const Option& other) const;
  };

  void add(const WorkerInfo& worker, Alikes::iterator before);
  /// Files the worker under its new room, after a task has started there.
  void move(const Option& taken);
  /// Returns an option for each node if there are enough, with the best first.
  std::vector<Option> best_options(Job* job, const JobInfo& info, const Size& size);
  /// Returns the best option in that room, without a worker, or nothing if its GPUs do not suffice.
  std::optional<Option> judge(Alike& alike, const Size& size);
  bool start_on_device(Job* job, Worker worker, double device);

  Pass& pass_;
  const Sizer& sizer_;
  const Mix& mix_;
  Alikes alikes_;
  std::unordered_map<double, Alikes::iterator> by_digest_;
  std::int64_t judgements_ = 0;
  Room scratch_{{}, {}};  ///< This is kept so that `judge` need not allocate.
};

}  // namespace rota::plugin
