// `rota resize`: the parent's part, and at the end the child's.
#include <fmt/core.h>

#include "core/model/text.hpp"
#include "core/queue/queue.hpp"

namespace rota::queue {
namespace {

/// While a child has less than it is to have, as after the loss of a worker.
constexpr Duration regrant_interval = std::chrono::seconds{1};

bool holds_all(const SetSlices& shape, const std::vector<std::string>& workers) {
  return std::ranges::all_of(
      workers, [&](const auto& name) { return std::ranges::count(shape.held, name) > 0; });
}

}  // namespace

void Queue::on_resize(const Caller& caller, const Resize& request, Outbox& out) {
  auto* job = jobs_.find(request.child);
  const Request wanted{request.each, request.nodes};
  std::string problem;
  if (site_.slice && !fits_slice(wanted))
    problem = fmt::format("{} cannot have {}, for {} has only {}", path_of(request.child),
                          request_text(wanted), site_.path, request_text(*site_.slice));
  if (job == nullptr || !job->options().child || job->is_finished())
    problem = "only a child that has not ended can be resized";
  if (request.each.gpus_milli % whole != 0)
    problem = "a child takes whole GPUs, which its own jobs may then share";
  if (!problem.empty()) {
    out.reply(caller, Failure{std::move(problem), true});
    return;
  }
  const auto ward = wards_.find(job->id);
  if (ward == wards_.end() || !ward->second.attempt) return set_size(caller, *job, request, out);
  const auto& held = running_.at(*ward->second.attempt).row.request;
  if (held.holds(wanted)) return set_size(caller, *job, request, out);
  regrant(ward->second, most_of(held.each, wanted.each), std::max(held.nodes, wanted.nodes), out);
  resizes_.emplace(last_number_, std::pair{caller, request});
}

void Queue::set_size(const Caller& caller, Job& job, const Resize& request, Outbox& out) {
  Withdrawal withdrawal{.caller = caller, .verb = Verb::update};
  auto options = job.options();
  options.request.each = request.each;
  options.request.nodes = request.nodes;
  if (const auto misfit = describe_misfit(options.request); job.running.empty() && !misfit.empty())
    withdrawal.done.warnings.push_back(misfit + "; it waits for a worker to join");
  change_options(job, std::move(options), withdrawal);
  if (const auto ward = wards_.find(job.id); ward != wards_.end())
    ward->second.must_review_shape = true;
  withdraw(std::move(withdrawal), out);
}

void Queue::regrant(Ward& ward, const Resources& each, std::uint32_t nodes, Outbox& out) {
  ++ward.regrants;
  ward.next_regrant = now_ + regrant_interval;
  out.send(Role::resource, ResizeAllocation{take_numbers(), *ward.attempt, each, nodes,
                                            jobs_.find(ward.id.job)->program});
}

void Queue::on_regranted(AllocationResized& news, Outbox& out) {
  const auto running = running_.find(news.attempt.id);
  const auto found =
      running != running_.end() ? wards_.find(running->second.task.job) : wards_.end();
  auto* ward = found != wards_.end() ? &found->second : nullptr;
  if (ward != nullptr && news.number != 0) --ward->regrants;
  if (running != running_.end() && news.problem.empty()) {
    auto& row = running->second.row;
    if (ward != nullptr && news.attempt.request.nodes > row.request.nodes) ward->next_regrant = {};
    row.request.each = std::move(news.attempt.request.each);
    row.request.nodes = news.attempt.request.nodes;
    row.parts = std::move(news.attempt.parts);
    row.workers = names_of(row.parts);
    unrecorded_starts_.push_back(row.id);
    if (ward != nullptr) ward->must_review_shape = true;
  }
  const auto asked = resizes_.extract(news.number);
  if (!asked) return;
  const auto& [caller, request] = asked.mapped();
  if (ward != nullptr && news.problem.empty())
    return set_size(caller, *jobs_.find(request.child), request, out);
  out.reply(caller,
            Failure{fmt::format("{} keeps its size, for it cannot have {} now: {}",
                                path_of(request.child), request_text({request.each, request.nodes}),
                                news.problem.empty() ? "it has ended" : news.problem)});
}

Request Queue::usable_by(const Ward& ward) {
  auto size = jobs_.find(ward.id.job)->options().request;
  size.each = least_of(size.each, running_.at(*ward.attempt).row.request.each);
  return size;
}

// It keeps the cores that it holds until it has drained, so that its tasks are not squeezed.
SetSlices Queue::shape_of(const Ward& ward) {
  const auto size = usable_by(ward);
  SetSlices shape{0, ward.id.attempt, {size.each, size.nodes}};
  for (const auto& part : running_.at(*ward.attempt).row.parts) {
    const auto worker = workers_.find(part.worker);
    if (worker == workers_.end()) continue;
    const auto& info = worker->second;
    shape.held.push_back(info.name);
    if (shape.slices.size() == size.nodes) continue;
    auto& slice = shape.slices.emplace_back(
        Slice{info.name, size.each, part.cores.empty() ? info.cpus : info.cpus_of(part.cores)});
    for (const auto gpu : part.gpus) slice.gpus.push_back(info.gpu_name(gpu));
  }
  return shape;
}

TimePoint Queue::advance_size(Ward& ward, Outbox& out) {
  if (ward.regrants > 0) return never;
  if (std::exchange(ward.must_review_shape, false)) {
    auto shape = shape_of(ward);
    if (!ward.shape || shape.size != ward.shape->size || shape.slices != ward.shape->slices ||
        !holds_all(shape, ward.shape->held)) {
      errands_.drop([&](const Errands::Errand& errand) {
        return errand.message.child == ward.id && errand.is_a<SetSlices>();
      });
      shape.serial = take_numbers();
      ward.shape = std::move(shape);
      ward.sizing = Sizing::changing;
      ward.ask_again = now_;
      // Were the child told sooner, a crash could leave it with more than it holds.
      record_starts();
      ward.shaped_in = jobs_.has_records() ? jobs_.batch() : jobs_.batch() - 1;
      has_news_for_children_ = true;
    }
  }
  if (ward.shaped_in > durable_) return never;
  if (now_ >= ward.ask_again) {
    ward.ask_again = never;
    ask(ward, *ward.shape);
  }
  if (ward.sizing != Sizing::steady) return ward.ask_again;

  const auto& wanted = jobs_.find(ward.id.job)->options().request;
  const auto& held = running_.at(*ward.attempt).row.request;
  if ((wanted.holds(held) && held.holds(wanted)) || stopping_) return never;
  if (now_ < ward.next_regrant && ward.next_regrant <= now_ + regrant_interval)
    return ward.next_regrant;
  if (!wanted.holds(held) && !ward.shape) {  // It was resized as it was starting.
    ward.must_review_shape = true;
    return now_;
  }
  if (!wanted.holds(held)) {
    regrant(ward, least_of(held.each, wanted.each), std::min(held.nodes, wanted.nodes), out);
  } else {
    regrant(ward, wanted.each, held.nodes + (held.each.covers(wanted.each) ? 1 : 0), out);
  }
  return never;
}

void Queue::on_reshape(const Caller& caller, SetSlices& shape, Outbox& out) {
  if (shape.serial < shape_serial_ || shape.attempt != site_.attempt) return;
  if (std::exchange(shape_serial_, shape.serial) < shape.serial) {
    site_.slice = shape.size;
    restore_limits(out);
    jobs_.record(shape);
    if (shape.size.nodes > 1 && site_.listen.empty()) {
      next_.mail.send(Role::process,
                      Quit{Quit::restart, "the child needs a port for more workers"});
      return;
    }
  }
  next_.mail.pass_on(caller, Role::resource, std::move(shape));
}

}  // namespace rota::queue
