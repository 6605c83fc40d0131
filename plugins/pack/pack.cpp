// Keeps scarce resources busy. When not all can start, each worker gets the best set of tasks for
// it. When all can, each task gets the worker on which it spoils the least room for later ones.
#include <utility>

#include "bundles.hpp"
#include "fitter.hpp"

namespace rota::plugin {
namespace {

constexpr std::array weight_names{"cpu-weight", "mem-weight", "gpu-weight", "disk-weight",
                                  "resource-weight"};

/// A batch has this many more of any similar shapes than could start.
constexpr std::int64_t spare_shapes = 8;

Size weights_from(const Parameters& parameters) {
  Size weights;
  for (std::size_t kind = 0; kind < Size::kinds; ++kind)
    weights[kind] =
        static_cast<double>(parameters.number(weight_names.at(std::min(kind, Size::counts)))) /
        1000;
  return weights;
}

class Pack : public BackfillOverdue {
 public:
  explicit Pack(const Parameters& parameters)
      : BackfillOverdue(parameters), mix_(weights_from(parameters)) {}

  static Description describe() {
    const auto weight = [](std::size_t kind, const char* usual, const std::string& what) {
      return Parameter{.name = weight_names.at(kind),
                       .type = Parameter::Type::ratio,
                       .default_value = usual,
                       .meaning = "How much it matters to keep " + what + " busy",
                       .most = 1'000'000};
    };
    return describe_with({weight(Size::cpus, "1", "CPUs"), weight(Size::mem, "1", "memory"),
                          weight(Size::gpus, "10", "GPUs"), weight(Size::disk, "1", "disk space"),
                          weight(Size::counts, "10", "each named count")});
  }

  void run(Pass& pass) override {
    for (Job* job : pass.arrivals()) {
      const auto info = pass.describe(job);
      mix_.add(sizer_.of(info), info.tasks * info.nodes);
    }
    BackfillOverdue::run(pass);
    fitter_.reset();
    is_reviewed_ = false;
    batch_ = nullptr;
  }

 private:
  /// Returns the mix, which it reviews once in each pass.
  const Mix& mix(Pass& pass) {
    if (std::exchange(is_reviewed_, true)) return mix_;
    // A count has a place in a size only from the time when a job asks for it.
    if (const std::pair state{pass.workers_revision(), sizer_.counts()}; capacity_state_ != state) {
      capacity_state_ = state;
      capacity_ = {};
      for (const auto& worker : pass.workers()) capacity_.add(sizer_.of(worker.capacity), 1);
    }
    mix_.review(capacity_);
    return mix_;
  }

  Fitter& fitter(Pass& pass) {
    if (!fitter_)
      fitter_.emplace(pass, sizer_, mix(pass),
                      batch_ != nullptr ? describe_free(pass, batch_->workers) : pass.workers());
    return *fitter_;
  }

  /// An overdue job that holds no reservation also goes where it spoils the least room.
  bool start(Pass& pass, Job* job, const Slot& slot) override {
    if (const auto info = pass.describe(job);
        !pass.reservation(job) && fitter(pass).start(job, info, sizer_.of(info)))
      return true;
    if (!pass.start(job, slot)) return false;
    fitter_.reset();
    return true;
  }

  void place(Pass& pass) override {
    for (Batches batches{pass, sizer_, spare_shapes}; auto batch = batches.next();) {
      batch_ = &*batch;
      fitter_.reset();
      auto& items = batch->items;
      if (batch->is_contended()) {
        // These go first. No bundle holds a job of several nodes, or leaves room beside a job that
        // others must be `--with`.
        for (auto& item : items) {
          if ((item.info.nodes > 1 || item.info.has_company) && item.within_room) fit(pass, item);
        }
        start_bundles(pass, sizer_, mix(pass).weights(), *batch);
        fitter_.reset();
      } else {
        if (batch->start_near_inputs(pass)) fitter_.reset();
        std::ranges::stable_sort(items, std::greater{}, [&, &mix = mix(pass)](const Item& item) {
          return std::tuple{item.info.priority, item.info.rules != 0, mix.worth(item.size)};
        });
      }
      for (auto& item : items) fit(pass, item);
    }
  }

  void fit(Pass& pass, Item& item) {
    while (item.tasks > 0 && pass.has_room(item.job) &&
           fitter(pass).start(item.job, item.info, item.size))
      --item.tasks;
  }

  Sizer sizer_;
  Mix mix_;
  Size capacity_;  ///< This is that of all the workers, as it was in that state.
  std::optional<std::pair<std::uint64_t, std::size_t>> capacity_state_;
  // These last for one pass. The fitter is also dropped when a task starts without it.
  const Batch* batch_ = nullptr;
  bool is_reviewed_ = false;
  std::optional<Fitter> fitter_;
};

}  // namespace
}  // namespace rota::plugin

ROTA_PLUGIN(rota::plugin::Pack)
