#include "tests/support/scenario.hpp"

#include <algorithm>

#include "config/job/place_options.hpp"
#include "config/presets/presets.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/policy/policy.hpp"
#include "core/queue/queue.hpp"
#include "core/resource/allocator.hpp"
#include "core/worker/worker.hpp"
#include "plugins/host/library.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

plugin_host::PluginLibrary built_in(const std::string& plugin) {
  return {plugin, ROTA_LIB_DIR "/plugins"};
}

std::string worker_name(const Address& worker) { return "w" + std::to_string(worker.id); }

std::string value_in(const Words& environment, const std::string& name) {
  for (const auto variable : split_words(environment)) {
    if (variable.starts_with(name + "=")) return std::string{variable.substr(name.size() + 1)};
  }
  return {};
}

}  // namespace

Settings settings_of(const std::string& preset, const std::map<std::string, std::string>& values) {
  config::Catalogue catalogue;
  catalogue.read(config::Source::read(ROTA_LIB_DIR "/presets.toml"));
  auto choice = catalogue.choose(preset);
  for (const auto& [name, value] : values) choice.values[name] = {value, {}};
  return config::resolve(choice, built_in(choice.plugin).describe()).settings;
}

policy::PluginSource built_plugins() {
  return {[](const Settings& settings) { return built_in(settings.plugin).create(settings); },
          [](const Settings& settings, const std::string& what) -> Settings {
            throw Error(settings.plugin + " " + what);
          }};
}

JobSketch::JobSketch(std::int64_t cpus_milli, Duration limit) {
  options.request = {.each = {cpus_milli}, .limit = limit, .grace = {}};
}

JobSketch& JobSketch::priority(std::int32_t value) {
  options.priority = value;
  return *this;
}

JobSketch& JobSketch::preemptible() {
  options.preemptible = true;
  return *this;
}

JobSketch& JobSketch::group(const std::string& name) {
  options.group = name;
  return *this;
}

JobSketch& JobSketch::category(const std::string& name) { return sized(SizeMode::stated, name); }

JobSketch& JobSketch::nodes(std::uint32_t count) {
  options.request.nodes = count;
  return *this;
}

JobSketch& JobSketch::gpus(std::int64_t milli) {
  options.request.each.gpus_milli = milli;
  return *this;
}

JobSketch& JobSketch::mem(std::int64_t gigabytes) {
  options.request.each.mem_bytes = gigabytes * 1_gb;
  return *this;
}

JobSketch& JobSketch::place(const std::string& words) {
  config::Options given;
  const auto parts = config::split(words, ' ');
  for (std::size_t nth = 0; nth < parts.size(); nth += 2)
    given.add(std::string{parts[nth].substr(2)}, std::string{parts.at(nth + 1)});
  options.request.rules = config::parse_rules(given);
  return *this;
}

JobSketch& JobSketch::needs(const std::string& name, std::int64_t count) {
  options.request.each.set_count(name, count);
  return *this;
}

JobSketch& JobSketch::sized(SizeMode mode, const std::string& category) {
  options.size = share(AutoSize{mode, category});
  return *this;
}

JobSketch& JobSketch::stages(const std::string& input) {
  options.staging = share(Staging{{{input}}, {}, "/"});
  return *this;
}

JobSketch& JobSketch::array(std::uint32_t tasks) {
  options.indices.append(1, 1, tasks);
  return *this;
}

JobSketch& JobSketch::after(After kind, std::uint64_t job) {
  options.dependencies.push_back({kind, {JobId{job}, {}}});
  return *this;
}

Scenario::Scenario(const std::string& preset, const std::map<std::string, std::string>& values) {
  machines_[{Role::queue}] =
      std::make_unique<queue::Queue>(Recovery{}, settings_of(preset, values), Site{});
  machines_[{Role::resource}] = std::make_unique<resource::Allocator>();
  machines_[{Role::policy}] = std::make_unique<policy::Policy>(built_plugins());
  settle();
}

Scenario::~Scenario() = default;

void Scenario::settle() {
  do {
    for (auto& envelope : std::exchange(mail_, {})) deliver(envelope);
    next_wake_ = never;
    for (auto& [address, machine] : machines_) {
      Outbox out{address};
      next_wake_ = std::min(next_wake_, machine->on_idle(now_, out));
      std::ranges::move(out.envelopes(), std::back_inserter(mail_));
    }
    if (unconfirmed_ && !journal_stalled_) {
      post({Role::journal}, {Role::queue}, Written{*unconfirmed_});
      unconfirmed_.reset();
    }
    check_machines();
  } while (!mail_.empty());
}

void Scenario::check_machines() {
  // A check takes time in proportion to the state, so a long scenario is only sampled.
  constexpr std::uint64_t always_checked_rounds = 300;
  constexpr std::uint64_t later_interval = 101;
  if (++rounds_ > always_checked_rounds && rounds_ % later_interval != 0) return;
  for (const auto& [address, machine] : machines_) machine->check_invariants();
}

void Scenario::post(Address from, Address to, Message message) {
  mail_.push_back({.from = from, .to = to, .message = std::move(message)});
}

void Scenario::deliver(Envelope& envelope) {
  if (const auto* failure = std::get_if<Failure>(&envelope.message)) throw Error(failure->message);
  if (envelope.to.role == Role::client) ++replies_;
  if (const auto* proposal = std::get_if<Proposal>(&envelope.message))
    placements_ += proposal->placements.size();
  if (const auto* answers = std::get_if<Explanations>(&envelope.message))
    explanation_ = answers->list.at(0);
  if (const auto* order = std::get_if<ToKeeper>(&envelope.message))
    on_keeper_order(envelope.from, *order);
  if (const auto* write = std::get_if<Write>(&envelope.message)) {
    unconfirmed_ = write->batch;
    for (const auto& entry : write->records) {
      if (const auto* ended = std::get_if<record::TasksEnded>(&entry)) {
        TaskSet{ended->tasks.begin, ended->tasks.end}.for_each(
            [&](Position position) { states_[name_of(ended->job, position)] = ended->state; });
      }
    }
  }
  const auto machine = machines_.find(envelope.to);
  if (machine == machines_.end()) return;
  const bool crosses_network =
      (envelope.from.role == Role::worker && envelope.to.role == Role::resource) ||
      (envelope.from.role == Role::resource && envelope.to.role == Role::worker);
  for (int copies = crosses_network && network_ ? network_(envelope) : 1; copies > 0; --copies) {
    auto copy = crosses_network ? transport::from_frame(transport::to_frame(envelope)) : envelope;
    Outbox out{machine->first};
    machine->second->on_message(copy, now_, out);
    std::ranges::move(out.envelopes(), std::back_inserter(mail_));
  }
}

void Scenario::on_keeper_order(Address worker, const ToKeeper& order) {
  if (const auto* spawn = std::get_if<Spawn>(&order.order)) {
    Process process{.task = std::string{split_words(spawn->command)[0]},
                    .worker = worker,
                    .attempt = order.attempt,
                    .spawn = *spawn};
    if (spawn->successor) {
      successors_[worker].push_back(std::move(process));
    } else {
      begin(std::move(process));
    }
  }
  if (std::holds_alternative<Recall>(order.order)) {
    successors_.erase(worker);
    post({Role::launcher}, worker, FromKeeper{{}, Recalled{}});
  }
  if (!std::holds_alternative<Terminate>(order.order)) return;
  for (auto nth = processes_.size(); nth-- > 0;) {
    const auto& process = processes_[nth];
    if (process.attempt != order.attempt || process.worker != worker) continue;
    if (value_in(process.spawn.environment, "ROTA_RANK") == "0") stopped_.push_back(process.task);
    if (!stops_slowly_) end(nth, {Outcome::stopped, 143});
  }
}

void Scenario::begin(Process process) {
  if (value_in(process.spawn.environment, "ROTA_RANK") == "0") started_.push_back(process.task);
  processes_.push_back(std::move(process));
}

void Scenario::end(std::size_t process, Result result) {
  result.end = now_;
  const auto ending = processes_[process];
  processes_.erase(processes_.begin() + static_cast<std::ptrdiff_t>(process));
  FromKeeper news{ending.attempt, result};
  auto& queued = successors_[ending.worker];
  if (ending.spawn.fail_fast && result.exit_code != 0) queued.clear();
  if (result.outcome == Outcome::exited && !queued.empty() &&
      queued.front().spawn.may_follow(ending.spawn.request)) {
    news.successor = queued.front().attempt;
    queued.front().spawn.gpus.visible = ending.spawn.gpus.visible;
    begin(queued.front());
    queued.pop_front();
  }
  post({Role::launcher}, ending.worker, std::move(news));
}

void Scenario::ask(Message request) {
  mail_.push_back({.from = {Role::client, 1},
                   .to = {Role::queue},
                   .request = 1,
                   .message = std::move(request)});
  settle();
}

std::string Scenario::name_of(JobId job, Position position) const {
  const auto& [name, indices] = jobs_.at(raw(job) - 1);
  return indices.is_array() ? name + "_" + std::to_string(position + 1) : name;
}

Scenario& Scenario::worker(Resources capacity, Duration lifetime) {
  worker::Hardware hardware{{.capacity = std::move(capacity)}};
  hardware.lifetime = lifetime;
  return add(std::move(hardware));
}

Scenario& Scenario::worker(Resources capacity, Labels labels, Taints taints) {
  return add({{.capacity = std::move(capacity),
               .labels = std::move(labels),
               .taints = std::move(taints)}});
}

Scenario& Scenario::add(worker::Hardware hardware) {
  const auto address = Address::of(hardware.info.id = WorkerId{++workers_});
  hardware.info.name = worker_name(address);
  machines_[address] = std::make_unique<worker::Worker>(std::move(hardware));
  post(address, address, Connected{});
  settle();
  return *this;
}

Scenario& Scenario::submit(const std::string& name, const JobSketch& job) {
  jobs_.emplace_back(name, job.options.indices);
  const auto command = join_words({job.options.indices.is_array() ? name + "_{index}" : name});
  ask(Submit{name, false, false, {{name, {command, share(job.options), share(Words{}), {}}}}});
  return *this;
}

JobId Scenario::id_of(const std::string& job) const {
  const auto found = std::ranges::find(jobs_, job, &std::pair<std::string, Indices>::first);
  return JobId{static_cast<std::uint64_t>(found - jobs_.begin()) + 1};
}

Explanation Scenario::why(const std::string& job) {
  ask(Explain{{{id_of(job), {}}}});
  return explanation_;
}

Scenario& Scenario::use(const std::string& preset,
                        const std::map<std::string, std::string>& values) {
  ask(UsePreset{{}, settings_of(preset, values)});
  return *this;
}

Scenario& Scenario::control(Verb verb, const std::string& name, Control request) {
  request.verb = verb;
  request.jobs = {{id_of(name), {}}};
  ask(std::move(request));
  return *this;
}

Scenario& Scenario::drain(const std::string& worker, bool drained) {
  ask(SetDrained{{worker}, drained});
  return *this;
}

Scenario& Scenario::finish(const std::string& task, int exit_code, const std::string& worker) {
  bool found = false;
  for (auto nth = processes_.size(); nth-- > 0;) {
    if (processes_[nth].task == task &&
        (worker.empty() || worker_name(processes_[nth].worker) == worker)) {
      end(nth, {Outcome::exited, exit_code});
      found = true;
    }
  }
  if (!found) throw Error(task + " is not running");
  settle();
  return *this;
}

Scenario& Scenario::finish(const std::string& task, Outcome outcome, std::int64_t peak_mem_bytes) {
  return finish(task, Result{.outcome = outcome, .peak_mem_bytes = peak_mem_bytes});
}

Scenario& Scenario::finish(const std::string& task, Result result) {
  const auto process = std::ranges::find(processes_, task, &Process::task);
  if (process == processes_.end()) throw Error(task + " is not running");
  end(static_cast<std::size_t>(process - processes_.begin()), std::move(result));
  settle();
  return *this;
}

Scenario& Scenario::tell(const std::string& worker, CacheNews news) {
  const auto address = Address::of(WorkerId{std::stoull(worker.substr(1))});
  post({Role::launcher}, address, FromKeeper{{}, std::move(news)});
  settle();
  return advance(50ms);  // The worker passes such news on only after a delay.
}

Resources Scenario::granted_to(const std::string& task) const {
  const auto process = std::ranges::find(processes_, task, &Process::task);
  if (process == processes_.end()) throw Error(task + " is not running");
  return process->spawn.request.each;
}

Scenario& Scenario::kill_worker(const std::string& worker) {
  const auto address = Address::of(WorkerId{std::stoull(worker.substr(1))});
  machines_.erase(address);
  std::erase_if(processes_, [&](const Process& process) { return process.worker == address; });
  post({}, {Role::resource}, Disconnected{address, true});
  settle();
  return *this;
}

Scenario& Scenario::advance(Duration length) {
  for (const auto until = now_ + length; now_ < until;) {
    now_ = std::clamp(next_wake_, now_ + 1us, until);
    settle();
  }
  return *this;
}

Scenario& Scenario::stop_slowly() {
  stops_slowly_ = true;
  return *this;
}

Scenario& Scenario::let_stop(const std::string& task) {
  return finish(task, Result{Outcome::stopped, 143});
}

Scenario& Scenario::stall_journal(bool stalled) {
  journal_stalled_ = stalled;
  settle();
  return *this;
}

std::vector<std::string> Scenario::running() const {
  std::vector<std::string> tasks;
  for (const auto& process : processes_) {
    if (std::ranges::count(tasks, process.task) == 0) tasks.push_back(process.task);
  }
  return tasks;
}

std::string Scenario::workers_of(const std::string& task) const {
  std::vector<std::string> names;
  for (const auto& process : processes_) {
    if (process.task == task) names.push_back(worker_name(process.worker));
  }
  return config::join(names, "+");
}

std::string Scenario::variable(const std::string& task, const std::string& name) const {
  const auto process = std::ranges::find(processes_, task, &Process::task);
  if (process == processes_.end()) throw Error(task + " is not running");
  return name == "CUDA_VISIBLE_DEVICES" ? process->spawn.gpus.visible
                                        : value_in(process->spawn.environment, name);
}

State Scenario::state_of(const std::string& task) const {
  const auto found = states_.find(task);
  return found == states_.end() ? State::pending : found->second;
}

}  // namespace rota::test
