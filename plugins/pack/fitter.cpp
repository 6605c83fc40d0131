#include "fitter.hpp"

namespace rota::plugin {
namespace {

/// Once a pass has judged this many rooms, each further task sees only a few.
constexpr std::int64_t thorough_judgements = 100'000;
constexpr std::int64_t hasty_judgements = 8;

/// Returns a number that is equal for equal rooms, and hardly ever for others.
double digest_of(const Room& room) {
  constexpr double golden = 1.618033988749895;
  double digest = 0;
  for (const auto amount : room.free) digest = digest * golden + amount;
  for (const auto left : room.gpus) digest = digest * golden + left;
  return digest;
}

}  // namespace

bool Fitter::Option::operator<(const Option& other) const {
  constexpr double rounding = 1e-12;
  if (preference != other.preference) return preference > other.preference;
  return std::abs(loss - other.loss) > rounding ? loss < other.loss : left < other.left;
}

Fitter::Fitter(Pass& pass, const Sizer& sizer, const Mix& mix,
               const std::vector<WorkerInfo>& workers)
    : pass_(pass), sizer_(sizer), mix_(mix) {
  for (const auto& worker : workers) add(worker, alikes_.end());
}

void Fitter::add(const WorkerInfo& worker, Alikes::iterator before) {
  if (worker.free.cpus_milli <= 0) return;
  Room room{sizer_.of(worker.free), worker.gpus_used_milli};
  auto [entry, is_new] = by_digest_.try_emplace(digest_of(room));
  if (is_new || entry->second->room != room)
    entry->second = alikes_.insert(before, {std::move(room)});
  entry->second->workers.push_back(worker.id);
}

std::optional<Fitter::Option> Fitter::judge(Alike& alike, const Size& size) {
  const auto& gpus = alike.room.gpus;
  const auto milli = size[Size::gpus];
  const bool is_fraction = milli > 0 && milli < one_gpu;
  if (!is_fraction && static_cast<double>(std::ranges::count(gpus, one_gpu)) * one_gpu < milli)
    return std::nullopt;
  std::optional<Option> best;
  for (std::size_t device = 0; device < (is_fraction ? gpus.size() : 1); ++device) {
    if (is_fraction && (gpus[device] < milli || (device > 0 && gpus[device] == gpus[device - 1])))
      continue;
    if (!alike.usable) alike.usable = mix_.usable(alike.room);
    scratch_ = alike.room;
    scratch_.take(size, device);
    const Option option{.loss = *alike.usable - mix_.usable(scratch_),
                        .left = mix_.worth(scratch_.free),
                        .device = is_fraction ? gpus[device] : 0};
    if (!best || option < *best) best = option;
  }
  return best;
}

bool Fitter::start_on_device(Job* job, Worker worker, double device) {
  if (device == 0) return pass_.start_on(job, worker, std::nullopt);
  const auto used = pass_.describe(worker).gpus_used_milli;
  const auto found = std::ranges::find(used, static_cast<std::int64_t>(one_gpu - device));
  // Rota may have put an earlier task on another device, to spare a reservation.
  if (found == used.end()) return pass_.start_on(job, worker, std::nullopt);
  return pass_.start_on(job, worker, static_cast<std::uint32_t>(found - used.begin()));
}

std::vector<Fitter::Option> Fitter::best_options(Job* job, const JobInfo& info, const Size& size) {
  const bool is_hasty = judgements_ > thorough_judgements && !info.has_preferences;
  const auto enough = judgements_ + hasty_judgements;
  std::vector<Option> best;
  auto next = alikes_.begin();
  for (auto left = alikes_.size();
       left > 0 && !(is_hasty && judgements_ >= enough && best.size() == info.nodes); --left) {
    const auto alike = next++;
    auto option = alike->room.free.covers(size) ? judge(*alike, size) : std::nullopt;
    if (!option) {
      // A room that does not fit goes to the back, so that later hasty searches meet it last.
      if (is_hasty) alikes_.splice(alikes_.end(), alikes_, alike);
      continue;
    }
    ++judgements_;
    option->alike = alike;
    // Jobs that must be `--with` this one will want room beside it, so the emptiest worker is best.
    if (info.has_company) {
      option->loss = 0;
      option->left = -option->left;
    }
    for (const auto worker : alike->workers) {
      option->worker = worker;
      if (info.has_preferences) option->preference = pass_.preference(job, worker);
      const bool is_better = best.size() < info.nodes || *option < best.back();
      if (!is_better && !info.has_preferences) break;
      if (!is_better || !pass_.has_room(job, worker)) continue;
      best.insert(std::upper_bound(best.begin(), best.end(), *option), *option);
      if (best.size() > info.nodes) best.pop_back();
    }
  }
  return best;
}

bool Fitter::start(Job* job, const JobInfo& info, const Size& size) {
  const auto best = best_options(job, info, size);
  if (best.size() < info.nodes) return false;
  Slot slot{.start = pass_.now()};
  for (const auto& option : best) slot.workers.push_back(option.worker);
  const bool has_started = info.nodes == 1 ? start_on_device(job, best[0].worker, best[0].device)
                                           : pass_.start(job, slot);
  if (!has_started) return false;
  for (const auto& option : best) move(option);
  return true;
}

void Fitter::move(const Option& taken) {
  std::erase(taken.alike->workers, taken.worker);
  if (taken.alike->workers.empty()) {
    by_digest_.erase(digest_of(taken.alike->room));
    alikes_.erase(taken.alike);
  }
  add(pass_.describe(taken.worker), alikes_.begin());
}

}  // namespace rota::plugin
