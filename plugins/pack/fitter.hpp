#pragma once

#include <list>
#include <unordered_map>

#include "mix.hpp"

namespace rota::plugin {

/// Starts one task at a time, where it turns the least room into fragments. Workers with equal room
/// are judged once.
class Fitter {
 public:
  /// For as long as no task starts but through this.
  Fitter(Pass& pass, const Sizer& sizer, const Mix& mix);

  /// Starts the job's next task, if it fits anywhere.
  bool start(Job* job, const JobInfo& info, const Size& size);

 private:
  struct Alike {
    Room room;
    std::vector<Worker> workers;
    std::optional<double> usable;
  };
  using Alikes = std::list<Alike>;
  struct Option {
    int preference = 0;
    double loss = 0;
    double left = 0;    ///< Of equal losses, the tighter fit wins.
    double device = 0;  ///< What is free of the GPU that a fraction is to go on.
    Alikes::iterator alike = {};
    Worker worker{};

    bool operator<(const Option& other) const;
  };

  void add(const WorkerInfo& worker, Alikes::iterator before);
  /// After a task has started there.
  void move(const Option& taken);
  /// One for each node if there are enough, the best first.
  std::vector<Option> best_options(Job* job, const JobInfo& info, const Size& size);
  /// Without its worker. Nothing, if no GPUs there could take the task.
  std::optional<Option> judge(Alike& alike, const Size& size);
  bool start_on_device(Job* job, Worker worker, double device);

  Pass& pass_;
  const Sizer& sizer_;
  const Mix& mix_;
  Alikes alikes_;
  std::unordered_map<double, Alikes::iterator> by_digest_;
  std::int64_t judgements_ = 0;
  Room scratch_{{}, {}};
};

}  // namespace rota::plugin
