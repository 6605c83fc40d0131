#include "tests/faults/user.hpp"

#include "tests/support/scenario.hpp"

namespace rota::test {

User::User(World& world, Dice& dice, faults::Ledger& ledger, PatientClient& client, Spreads spreads)
    : world_(world),
      dice_(dice),
      ledger_(ledger),
      client_(client),
      spreads_(spreads),
      purges_(dice.one_in(3)) {
  world.on_send = [this](const Envelope& envelope) { on_send(envelope); };
  world.on_delivery = [this](const Envelope& envelope) { on_delivery(envelope); };
}

JobOptions User::random_options(const faults::Submitted& job) {
  const auto cpus = spreads_ == Spreads::all ? 1_cpus : dice_.among({1_cpus, 1_cpus, 2_cpus});
  JobOptions options{.request = {{cpus},
                                 static_cast<std::uint32_t>(job.nodes),
                                 dice_.among<Duration>({endless, 1h})},
                     .priority = dice_.among({0, 0, 0, 1}),
                     .retries = static_cast<std::uint32_t>(job.retries),
                     .requeue = job.requeue,
                     .max_running = static_cast<std::uint32_t>(job.max_running),
                     .fail_fast = job.fail_fast,
                     .runtime = job.tasks > 4 ? dice_.among<Duration>({10ms, 200ms})
                                              : dice_.among<Duration>({10ms, 2s})};
  options.spread = spreads_ == Spreads::all || (spreads_ == Spreads::most && !dice_.one_in(3));
  options.indices.append(1, 1, static_cast<std::uint32_t>(job.tasks));
  if (dice_.one_in(4)) options.staging = share(Staging{{}, {{"", "out"}}, "/"});
  if (dice_.one_in(4))
    options.size = share(AutoSize{dice_.among({SizeMode::proportional, SizeMode::learn}), "all"});
  return options;
}

void User::submit() {
  const auto nth = ledger_.jobs.size();
  faults::Submitted job{.name = "job" + std::to_string(nth + 1),
                        .tasks = dice_.among({1U, 1U, 4U, 25U}),
                        .nodes = spreads_ != Spreads::all && dice_.one_in(6) ? 2U : 1U,
                        .retries = dice_.among({0U, 0U, 1U, 2U}),
                        .requeue = !dice_.one_in(5),
                        .is_sound = !dice_.one_in(3),
                        .fail_fast = dice_.one_in(5),
                        .max_running = dice_.among({0U, 0U, 0U, 0U, 1U, 2U, 5U})};
  auto options = random_options(job);
  std::optional<std::size_t> after;
  if (nth > 0 && dice_.one_in(3)) {
    after = static_cast<std::size_t>(dice_.from(0, static_cast<std::int64_t>(nth) - 1));
    job.after_ok = ledger_.jobs[*after].name;
  }
  const auto command = join_words({job.name + "_{index}", job.is_sound ? "1000000000" : "4"});
  ledger_.jobs.push_back(job);
  client_.ask(
      [=, this]() mutable -> Message {
        if (after) options.dependencies.push_back({After::ok, id_of(*after)});
        return Submit{
            job.name, false, false, {{job.name, {command, share(options), share(Words{}), {}}}}};
      },
      [=, this](Message& reply) {
        const auto* prerequisite = after ? &ledger_.jobs[*after] : nullptr;
        if (is_one_of<Failure>(reply) && prerequisite != nullptr &&
            (prerequisite->may_be_purged || prerequisite->is_refused)) {
          ledger_.jobs[nth].is_refused = true;
        } else {
          on_submitted(nth, reply);
        }
      });
}

void User::on_submitted(std::size_t nth, Message& reply) {
  ledger_.jobs[nth].id = raw(expect_reply<Submitted>(reply).first);
  // A socket keeps one client's requests in order, so no copy of a submission comes after its
  // purge.
  constexpr Duration latest_copy = 3500ms;
  if (purges_ && dice_.one_in(2)) world_.at(world_.now() + latest_copy, [=, this] { purge(nth); });
}

void User::purge(std::size_t nth) {
  client_.ask(
      [=, this]() -> Message {
        ledger_.jobs[nth].may_be_purged = true;
        return Purge{{id_of(nth).job}};
      },
      // It is refused while the job is unfinished.
      [=, this](Message& reply) {
        const auto* purged = std::get_if<Purged>(&reply);
        ledger_.jobs[nth].is_purged = purged != nullptr && purged->jobs > 0;
      });
}

void User::control(std::size_t nth, Control request, const std::function<void()>& on_done) {
  client_.ask(
      [=, this]() mutable -> Message {
        request.jobs = {id_of(nth)};
        return request;
      },
      [=, this](Message& reply) {
        const auto& job = ledger_.jobs[nth];
        if (is_one_of<Failure>(reply) && (job.may_be_purged || job.is_refused)) return;
        if (expect_reply<Done>(reply).tasks > 0 && on_done) on_done();
      });
}

void User::update(std::size_t nth) {
  // A late copy of one update would undo another.
  if (ledger_.jobs[nth].new_limit) return;
  const auto limit = dice_.among<Duration>({100ms, 1s, 2h});
  ledger_.jobs[nth].new_limit = limit.count();
  control(nth, {.verb = Verb::update, .limit = limit, .priority = dice_.among({-1, 0, 2})},
          [=, this] { ledger_.jobs[nth].updated_at = world_.now().time_since_epoch().count(); });
}

void User::change_a_job() {
  if (ledger_.jobs.empty()) return;
  const auto nth = static_cast<std::size_t>(dice_.from(0, std::ssize(ledger_.jobs) - 1));
  const auto verb = dice_.among({Verb::cancel, Verb::hold, Verb::retry, Verb::retry, Verb::update});
  if (verb == Verb::update) return update(nth);
  if (verb == Verb::cancel) ledger_.jobs[nth].was_cancelled = true;
  control(nth, {verb});
  if (verb == Verb::hold) control(nth, {Verb::release});
  if (verb == Verb::cancel && dice_.one_in(3)) control(nth, {Verb::retry});
}

void User::release_all() {
  for (std::size_t nth = 0; nth < ledger_.jobs.size(); ++nth) control(nth, {Verb::release});
}

void User::on_send(const Envelope& envelope) {
  const auto now = world_.now().time_since_epoch().count();
  const auto with_job = [&](JobId id, auto change) {
    if (const auto place = places_.find(id); place != places_.end())
      change(ledger_.jobs[place->second]);
  };
  const auto on_record = [&](const Record& record) {
    handle(
        record,
        [&](const record::Submission& submission) {
          const auto job =
              std::ranges::find(ledger_.jobs, submission.token, &faults::Submitted::name);
          places_.erase(submission.first);
          if (job != ledger_.jobs.end())
            places_[submission.first] = static_cast<std::size_t>(job - ledger_.jobs.begin());
        },
        [&](const record::TasksEnded& ended) {
          if (ended.state == State::failed || ended.state == State::timeout)
            with_job(ended.job, [&](auto& job) { job.failed_at[ended.tasks.begin] = now; });
        });
  };
  handle(
      envelope.message,
      [&](const Write& write) { std::ranges::for_each(write.records, on_record); },
      [&](const Stalled&) { ++ledger_.stalls; },
      [&](const Offer& offer) {
        for (const auto& offered : offer.jobs)
          with_job(offered.id, [&](auto& job) { job.last_offered_at = now; });
      });
}

void User::on_delivery(const Envelope& envelope) {
  const auto* request = std::get_if<Control>(&envelope.message);
  if (request == nullptr || request->verb != Verb::retry) return;
  if (const auto place = places_.find(request->jobs[0].job); place != places_.end())
    ++ledger_.jobs[place->second].reruns;
}

}  // namespace rota::test
