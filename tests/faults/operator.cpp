#include "tests/faults/operator.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

Message cancellation_of(JobId job) { return Control{.verb = Verb::cancel, .jobs = {{.job = job}}}; }

}  // namespace

Operator::Operator(World& world, Dice& dice, RetryingClient& client)
    : world_(world), dice_(dice), client_(client) {
  for (auto count = dice.from(1, 3); count > 0; --count) {
    const bool is_elastic = !dice.one_in(3);
    const auto child =
        children_.emplace_back(Child{"/", "c" + std::to_string(count), is_elastic, is_elastic});
    for (auto inner = dice.among({0, 1, 1, 2}); inner > 0; --inner) {
      const bool is_inner_elastic = !dice.one_in(3);
      children_.push_back({child.path(), "g" + std::to_string(inner), is_inner_elastic,
                           is_inner_elastic && is_elastic});
    }
  }
}

Request Operator::random_size(const Child& child) {
  if (child.is_elastic) return {.each = {1}, .grace = 10s};
  const bool is_inner = child.parent != "/";
  return {.each = {is_inner ? 1_cpus : dice_.among({1_cpus, 1_cpus, 2_cpus})},
          .nodes = is_inner ? 1U : dice_.among({1U, 1U, 2U}),
          .grace = 10s,
          .pin = dice_.one_in(2)};
}

Elasticity Operator::random_terms() {
  return {
      .share = {dice_.from(0, 2) * whole},
      .limit = {dice_.among({4 * whole, Amounts::no_limit}), Amounts::no_limit, Amounts::no_limit},
      .weight_milli = dice_.from(1, 3) * whole,
      .reclaim_after = dice_.among<Duration>({endless, endless, 0s, 300ms})};
}

void Operator::submit(const Child& child, bool has_command) {
  Nesting nesting{.name = child.name, .has_command = has_command};
  if (child.is_elastic) nesting.elasticity = random_terms();
  JobOptions options{.request = random_size(child), .child = share(std::move(nesting))};
  options.process.runtime = 2s;
  if (!has_command && child.parent == "/" && dice_.one_in(10)) options.request.limit = 30h;
  const auto token = "child" + std::to_string(++submissions_);
  const Program program{.command = join_words({token, "4"}),
                        .options = share(std::move(options)),
                        .environment = share(Words{})};
  // The submission is refused if the child exists, or if its parent has ended.
  client_.ask(
      [=]() -> Message {
        return Submit{.token = token, .jobs = {{token, program}}};
      },
      [](Message&) {}, child.parent);
}

void Operator::ask_about(const Child& child, const std::function<Message(JobId)>& make,
                         const std::function<void()>& if_ended) {
  client_.ask([]() -> Message { return ListChildren{}; },
              [=, this](Message& reply) {
                const auto* list = std::get_if<Children>(&reply);
                if (list == nullptr) return;
                for (const auto& row : list->rows) {
                  if (row.name != child.name || row.has_ended) continue;
                  if (make)
                    client_.ask([=] { return make(row.job); }, [](Message&) {}, child.parent);
                  return;
                }
                if (if_ended) if_ended();
              },
              child.parent);
}

void Operator::keep_deployed() {
  if (std::ranges::all_of(children_, &Child::is_retired)) return;
  world_.at(world_.now() + 500ms, [this] { keep_deployed(); });
  if (!client_.is_done()) return;
  for (const auto& child : children_) {
    if (child.is_retired) continue;
    ask_about(child, nullptr, [this, &child] {
      if (!child.is_retired) submit(child, /*has_command=*/false);
    });
  }
}

void Operator::change_a_child() {
  const auto& child = children_[static_cast<std::size_t>(dice_.from(0, std::ssize(children_) - 1))];
  const auto kind = dice_.from(1, 5);
  if (kind == 1) {
    submit({"/", "run" + std::to_string(submissions_), dice_.one_in(2)}, /*has_command=*/true);
  } else if (kind == 2) {
    ask_about(child, cancellation_of);
  } else {
    // The resize is refused if there is no room.
    const auto size = random_size(child);
    const auto terms = child.is_elastic ? std::optional{random_terms()} : std::nullopt;
    ask_about(child, [=](JobId job) -> Message {
      return Resize{job, size.each, size.nodes, terms};
    });
  }
}

bool Operator::retire_idle_children(const std::function<void(const std::string&)>& on_held) {
  for (auto& child : children_) {
    if (child.is_retired) {
      // A late copy of a submission may have brought it back.
      ask_about(child, cancellation_of);
      continue;
    }
    client_.ask([]() -> Message { return GetStatus{}; },
                [&child, on_held, this](Message& reply) {
                  const auto* status = std::get_if<Status>(&reply);
                  if (status == nullptr || status->phase != "running") return;
                  if (status->tasks[State::held] > status->in_portions[State::held])
                    on_held(child.path());
                  const auto is_left_below = [&](const Child& other) {
                    return other.parent == child.path() && !other.is_retired;
                  };
                  child.is_retired =
                      status->tasks.unfinished() == status->in_portions.unfinished() &&
                      std::ranges::none_of(children_, is_left_below);
                  if (child.is_retired) ask_about(child, cancellation_of);
                },
                child.path());
  }
  return !std::ranges::all_of(children_, &Child::is_retired);
}

}  // namespace rota::test
