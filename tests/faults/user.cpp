#include "tests/faults/user.hpp"

#include <csignal>

#include "tests/support/scenario.hpp"

namespace rota::test {

User::User(World& world, Dice& dice, faults::Observations& observed, RetryingClient& client,
           Spreads spreads)
    : world_(world),
      dice_(dice),
      observed_(observed),
      client_(client),
      spreads_(spreads),
      purges_(dice.one_in(3)) {
  world.on_send = [this](const Site& site, Envelope& envelope) { on_send(site, envelope); };
  world.on_delivery = [this](const Site& site, const Envelope& envelope) {
    on_delivery(site, envelope);
  };
}

JobOptions User::random_options(const faults::Submitted& job, bool may_be_large) {
  const auto cpus = may_be_large ? dice_.among({1_cpus, 1_cpus, 2_cpus}) : 1_cpus;
  JobOptions options{.request = {.each = {cpus},
                                 .nodes = static_cast<std::uint32_t>(job.nodes),
                                 .limit = dice_.among<Duration>({endless, 1h})},
                     .priority = job.priority,
                     .retries = static_cast<std::uint32_t>(job.retries),
                     .requeue = job.requeue,
                     .max_running = static_cast<std::uint32_t>(job.max_running),
                     .fail_fast = job.fail_fast};
  options.group = dice_.among({"a", "b", "c"});
  options.preemptible = job.preemptible;
  if (job.preemptible) options.resumes = options.retries;
  options.process.runtime =
      job.tasks > 4 ? dice_.among<Duration>({10ms, 200ms}) : dice_.among<Duration>({10ms, 2s});
  options.spread = spreads_ == Spreads::all || (spreads_ == Spreads::most && !dice_.one_in(3));
  options.indices.append(1, 1, static_cast<std::uint32_t>(job.tasks));
  if (dice_.one_in(4)) options.staging = share(Staging{.outputs = {{.name = "out"}}, .home = "/"});
  if (dice_.one_in(4))
    options.size = share(AutoSize{dice_.among({SizeMode::proportional, SizeMode::learn}), "all"});
  if (observed_.has_inputs && !dice_.one_in(4)) add_inputs(job, options);
  return options;
}

void User::add_inputs(const faults::Submitted& job, JobOptions& options) {
  // Without a `home`, the queue asks no file server whether the inputs exist.
  Staging staging;
  for (auto nth = dice_.from(1, most_inputs_of_a_task); nth > 0; --nth) {
    const auto file = dice_.one_in(3) ? job.name + "_{index}" : std::to_string(dice_.from(1, 12));
    staging.inputs.push_back({.path = "/inputs/" + file, .name = "in" + std::to_string(nth)});
  }
  options.staging = share(std::move(staging));
  // The children have no disk to grant.
  if (!options.spread && job.instance == "/" && dice_.one_in(4))
    options.request.each.disk_bytes = smallest_disk_bytes / 4;
}

void User::submit(const std::string& instance, bool takes_large_tasks) {
  const bool may_be_large = takes_large_tasks && spreads_ != Spreads::all;
  const auto nth = observed_.jobs.size();
  faults::Submitted job{.name = "job" + std::to_string(nth + 1),
                        .instance = instance,
                        .tasks = dice_.among({1U, 1U, 4U, 25U}),
                        .nodes = may_be_large && dice_.one_in(6) ? 2U : 1U,
                        .retries = dice_.among({0U, 0U, 1U, 2U}),
                        .requeue = !dice_.one_in(5),
                        .fails_only_on_bad_worker = !dice_.one_in(3),
                        .fail_fast = dice_.one_in(5),
                        .max_running = dice_.among({0U, 0U, 0U, 0U, 1U, 2U, 5U})};
  job.preemptible = job.requeue && dice_.one_in(2);
  job.priority = dice_.among({0, 0, 0, 1, 2});
  auto options = random_options(job, may_be_large);
  std::optional<std::size_t> after;
  if (nth > 0 && dice_.one_in(3)) {
    after = static_cast<std::size_t>(dice_.from(0, static_cast<std::int64_t>(nth) - 1));
    if (observed_.jobs[*after].instance != instance) after.reset();
    if (after) job.after_ok = observed_.jobs[*after].name;
  }
  const auto command =
      join_words({job.name + "_{index}", job.fails_only_on_bad_worker ? "1000000000" : "4"});
  observed_.jobs.push_back(job);
  client_.ask(
      [=, this]() mutable -> Message {
        if (after) options.dependencies.push_back({After::ok, id_of(*after)});
        return Submit{
            .token = job.name,
            .jobs = {
                {job.name,
                 {.command = command, .options = share(options), .environment = share(Words{})}}}};
      },
      [=, this](Message& reply) {
        const auto* prerequisite = after ? &observed_.jobs[*after] : nullptr;
        if (is_one_of<Failure>(reply) && prerequisite != nullptr &&
            (prerequisite->may_be_purged || prerequisite->is_refused)) {
          observed_.jobs[nth].is_refused = true;
        } else {
          on_submitted(nth, reply);
        }
      },
      instance);
}

void User::on_submitted(std::size_t nth, Message& reply) {
  observed_.jobs[nth].id = raw(expect_reply<Submitted>(reply).first);
  // A real socket keeps one client's requests in order, so no copy of a submission comes after its
  // purge. The purge therefore waits until the latest copy has arrived.
  constexpr Duration latest_copy = 3500ms;
  if (purges_ && dice_.one_in(2)) world_.at(world_.now() + latest_copy, [=, this] { purge(nth); });
}

void User::purge(std::size_t nth) {
  client_.ask(
      [=, this]() -> Message {
        observed_.jobs[nth].may_be_purged = true;
        return Purge{{id_of(nth).job}};
      },
      // The purge is refused while the job is unfinished.
      [=, this](Message& reply) {
        const auto* purged = std::get_if<Purged>(&reply);
        observed_.jobs[nth].is_purged = purged != nullptr && purged->jobs > 0;
      },
      observed_.jobs[nth].instance);
}

void User::control(std::size_t nth, Control request,
                   const std::function<void(const Done&)>& on_done) {
  client_.ask(
      [=, this]() mutable -> Message {
        request.jobs = {id_of(nth)};
        return request;
      },
      [=, this](Message& reply) {
        const auto& job = observed_.jobs[nth];
        if (is_one_of<Failure>(reply) && (job.may_be_purged || job.is_refused)) return;
        if (expect_reply<Done>(reply).tasks > 0 && on_done) on_done(std::get<Done>(reply));
      },
      observed_.jobs[nth].instance);
}

void User::update(std::size_t nth) {
  // A late copy of one update would undo another.
  if (observed_.jobs[nth].new_limit) return;
  const auto limit = dice_.among<Duration>({100ms, 1s, 2h});
  observed_.jobs[nth].new_limit = limit.count();
  control(nth, {.verb = Verb::update, .limit = limit, .priority = dice_.among({-1, 0, 2})},
          [=, this](const Done&) {
            observed_.jobs[nth].updated_at = world_.now().time_since_epoch().count();
          });
}

void User::interrupt(std::size_t nth, Verb verb) {
  auto& job = observed_.jobs[nth];
  if (verb == Verb::requeue && !job.requeue) return;
  job.was_requeued |= verb == Verb::requeue;
  control(nth, {.verb = verb, .signal = {verb == Verb::signal ? SIGUSR1 : 0}});
}

void User::change_a_job() {
  if (observed_.jobs.empty()) return;
  const auto nth = static_cast<std::size_t>(dice_.from(0, std::ssize(observed_.jobs) - 1));
  const auto verb = dice_.among({Verb::cancel, Verb::hold, Verb::retry, Verb::retry, Verb::update,
                                 Verb::requeue, Verb::signal});
  if (verb == Verb::update) {
    update(nth);
    return;
  }
  if (verb == Verb::requeue || verb == Verb::signal) {
    interrupt(nth, verb);
    return;
  }
  if (verb == Verb::cancel) observed_.jobs[nth].was_cancelled = true;
  Control request{verb};
  if (verb == Verb::retry && nth % 3 == 0)
    request.changes = {.cpus_milli = 1_cpus / 4, .env = {"A=1"}};
  control(nth, request, [=, this](const Done& done) {
    auto& returned_at = observed_.jobs[nth].cancelled_at;
    if (verb == Verb::cancel && done.warnings.empty() && !returned_at)
      returned_at = world_.now().time_since_epoch().count();
  });
  if (verb == Verb::hold) control(nth, {Verb::release});
  // A retried task differs from the rest of its job in its size, and still fits wherever they do.
  const auto cpus = nth % 2 == 0 ? std::optional{1_cpus / 2} : std::nullopt;
  if (verb == Verb::cancel && dice_.one_in(3))
    control(nth, {.verb = Verb::retry, .changes = {.cpus_milli = cpus}});
}

void User::release_all(const std::string& instance) {
  for (std::size_t nth = 0; nth < observed_.jobs.size(); ++nth) {
    if (observed_.jobs[nth].instance == instance) control(nth, {Verb::release});
  }
}

void User::on_send(const Site& site, Envelope& envelope) {
  const auto now = world_.now().time_since_epoch().count();
  const auto with_job = [&](JobId id, auto change) {
    if (const auto place = job_positions_.find({site.path, id}); place != job_positions_.end())
      change(observed_.jobs[place->second]);
  };
  const auto on_record = [&](const Record& record) {
    handle(
        record,
        [&](const record::Submission& submission) {
          const auto job =
              std::ranges::find(observed_.jobs, submission.token, &faults::Submitted::name);
          job_positions_.erase({site.path, submission.first});
          if (job != observed_.jobs.end())
            job_positions_[{site.path, submission.first}] =
                static_cast<std::size_t>(job - observed_.jobs.begin());
        },
        [&](const record::TasksEnded& ended) {
          if (ended.state == State::failed || ended.state == State::timeout)
            with_job(ended.job, [&](auto& job) { job.failed_at[ended.tasks.begin] = now; });
        });
  };
  handle(
      envelope.message,
      [&](const Write& write) { std::ranges::for_each(write.records, on_record); },
      [&](Orders& orders) {
        for (auto* launches : {&orders.launches, &orders.successors}) {
          for (auto& launch : *launches) {
            const auto attempt = raw(launch.attempt.id) + raw(site.instance) - raw(root_instance);
            observed_.launched_at.emplace(attempt, now);
            launch.program.environment = share(join_words({fmt::format("ATTEMPT={}", attempt)}));
          }
        }
      },
      [&](const Stalled&) { ++observed_.stalls; },
      [&](const Offer& offer) {
        for (const auto& offered : offer.jobs)
          with_job(offered.id, [&](auto& job) { job.last_offered_at = now; });
      });
}

void User::on_delivery(const Site& site, const Envelope& envelope) {
  const auto* request = std::get_if<Control>(&envelope.message);
  if (request == nullptr || request->verb != Verb::retry) return;
  if (const auto place = job_positions_.find({site.path, request->jobs[0].job});
      place != job_positions_.end())
    ++observed_.jobs[place->second].reruns;
}

}  // namespace rota::test
