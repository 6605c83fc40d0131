#include "mix.hpp"

namespace rota::plugin {
namespace {

constexpr std::size_t most_seen = 4096;
constexpr std::size_t most_common = 64;
/// One large array must not make all other sizes count for nothing.
constexpr std::int64_t most_of_a_job = 1000;
/// Tasks do not come in one size, so GPUs are stranded even where that size would just use them
/// all.
constexpr double certain_share = 0.8;

}  // namespace

Room::Room(const Size& amounts, std::span<const std::int64_t> gpus_used_milli) : free(amounts) {
  for (const auto used : gpus_used_milli) {
    if (const auto left = one_gpu - static_cast<double>(used); left > 0) gpus.push_back(left);
  }
  std::ranges::sort(gpus);
}

void Room::take(const Size& task, std::size_t device) {
  free.add(task, -1);
  const auto milli = task[Size::gpus];
  if (milli >= one_gpu) {
    gpus.resize(gpus.size() - static_cast<std::size_t>(milli / one_gpu));
  } else if (milli > 0) {
    gpus[device] -= milli;
  }
}

void Mix::add(const Size& size, std::int64_t tasks) {
  if (seen_.size() >= most_seen) {  // The past counts half, and rare sizes are forgotten.
    std::erase_if(seen_, [](auto& entry) { return entry.second <= 1; });
    for (auto& entry : seen_) entry.second /= 2;
    tasks_ /= 2;
    demand_.add(demand_, -0.5);
    tasks_reviewed_ = 0;
  }
  const auto count = static_cast<double>(std::min(tasks, most_of_a_job));
  seen_[size] += count;
  tasks_ += count;
  demand_.add(size, count);
}

void Mix::review(const Size& capacity) {
  constexpr double notable_growth = 1.01;
  if (capacity == capacity_ && tasks_ <= notable_growth * tasks_reviewed_) return;
  capacity_ = capacity;
  tasks_reviewed_ = tasks_;
  const auto scarcest = demand_.share_of(capacity);
  for (std::size_t kind = 0; kind < Size::kinds; ++kind) {
    const bool counts = capacity[kind] > 0 && scarcest > 0;
    weights_[kind] = counts ? given_weights_[kind] * demand_[kind] / capacity[kind] / scarcest : 0;
    worth_of_a_unit_[kind] = counts ? weights_[kind] / capacity[kind] : 0;
  }
  common_.clear();
  for (const auto& [size, count] : seen_) {
    auto& one = common_.emplace_back(
        Common{.size = size, .inverse = {}, .worth = worth(size) * count / tasks_});
    std::ranges::transform(size, one.inverse.begin(),
                           [](double amount) { return amount > 0 ? 1 / amount : 0; });
  }
  std::ranges::stable_sort(common_, std::greater{}, &Common::worth);
  common_.resize(std::min(common_.size(), most_common));
}

double Mix::usable(const Room& room) const {
  double sum = 0;
  for (const auto& [size, inverse, worth] : common_) {
    double times = HUGE_VAL;
    for (std::size_t kind = 0; kind < Size::kinds; ++kind) {
      if (size[kind] > 0) times = std::min(times, room.free[kind] * inverse[kind]);
    }
    if (times < 1 - 1e-9) continue;
    if (const auto milli = size[Size::gpus]; milli > 0) {
      double fitting = 0;
      for (const auto left : room.gpus) fitting += left >= std::min(milli, one_gpu) ? left : 0;
      if (fitting < milli) continue;
      times = std::min(times * certain_share, fitting * inverse[Size::gpus]);
    }
    sum += worth * times;
  }
  return sum;
}

}  // namespace rota::plugin
