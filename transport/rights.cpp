#include "transport/rights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/model/text.hpp"
#include "transport/sockets.hpp"
#include "transport/wire.hpp"

namespace rota::transport {
namespace {

std::vector<std::string> names_in(const std::string& path) {
  std::vector<std::string> names;
  std::istringstream text{path};
  for (std::string name; std::getline(text, name, '/');) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

struct Need {
  Right right = Right::everything;
  bool is_for_the_head = false;
};

Need need_of(const Message& message) {
  return std::visit(
      []<class Kind>(const Kind& request) -> Need {
        if constexpr (ClientRequest<Kind>) {
          constexpr const auto& row = row_of<Kind>;
          return {.right = row.changes_something(request) ? Right::change : row.needs.right,
                  .is_for_the_head = row.is_for_the_head};
        } else {
          return {};
        }
      },
      static_cast<const MessageKinds&>(message));
}

}  // namespace

bool is_within(const std::string& path, const std::string& top) {
  const auto names = names_in(path);
  const auto top_names = names_in(top);
  return std::ranges::mismatch(top_names, names).in1 == top_names.end() &&
         std::ranges::count(names, "..") == 0;
}

Rights::Rights(const KeyRing& keys, std::string_view public_key,
               const std::optional<TaskKey>& task_key) {
  if (public_key != keys.full_access().public_key) {
    key_ = keys.find(public_key);
    if (key_ == nullptr) throw Refusal(revocation_text);
  }
  if (!task_key) return;
  if (key_ != nullptr && key_->role != KeyRole::worker)
    throw Refusal(subject() + " is not a worker's, so ROTA_TASK_ACCESS cannot name its file");
  if (!keys.accepts(*task_key)) {
    throw Refusal(fmt::format(
        "ROTA_TASK_KEY is not the key of the tasks of {}: leave the variables ROTA_TASK_* as the "
        "worker has set them, or give --access",
        in_quotes(task_key->path)));
  }
  key_ = nullptr;
  task_path_ = task_key->path;
}

std::string Rights::subject() const {
  return key_ != nullptr ? "the key " + in_quotes(key_->name) : "a task's key";
}

void Rights::refuse() const {
  if (task_path_)
    throw Refusal("a task's key is only for the jobs and instances of " + *task_path_ +
                  ": give --dir or --access");
  const auto* rest =
      "is a client's, which cannot do a worker's part: ask for one with --role worker";
  if (role() == KeyRole::reader)
    rest =
        "is a reader's, which can only look: ask for one with --role client to change jobs, or "
        "--role worker to run them";
  if (role() == KeyRole::worker)
    rest = "is a worker's, which can neither submit nor read: ask for one with --role client";
  throw Refusal(subject() + " " + rest);
}

bool Rights::has(Right right) const {
  switch (right) {
    case Right::read: return role() != KeyRole::worker;
    case Right::change: return role() == KeyRole::client;
    // A key that a task had made would outlast the revocation of its worker's key.
    case Right::manage_keys: return role() == KeyRole::client && !task_path_;
    case Right::work: return role() == KeyRole::worker;
    case Right::everything:
    case Right::of_content: break;
  }
  return false;
}

void Rights::check_sender(const Address& from) const {
  if (are_all() || (from.role == Role::client && from != parent_as_client)) return;
  if (from.role != Role::worker)
    throw Refusal(subject() + " cannot stand for a child or for a part of the scheduler");
  if (!has(Right::work)) refuse();
}

void Rights::check_request(const Envelope& envelope) const {
  if (are_all()) return;
  const auto* relay = std::get_if<Relay>(&envelope.message);
  if (relay == nullptr) {
    check_request_to("/", envelope.message);
    return;
  }
  const auto inner = from_frame(relay->frame);
  // The instance at the end of the path would pass on what is addressed to another.
  if (inner.to.id != 0) throw Error("a false address");
  check_request_to(relay->path, inner.message);
}

void Rights::check_request_to(const std::string& path, const Message& request) const {
  const auto need = need_of(request);
  if (!has(need.right)) refuse();
  // A request about keys names its instance itself, and whoever answers it checks that.
  const bool is_about_keys = is_one_of<CreateKey, ListKeys, RevokeKey>(request);
  if (path == "/" && (need.is_for_the_head || is_about_keys)) return;
  check_reach(path);
}

void Rights::check_reach(const std::string& path) const {
  if (are_all()) return;
  const auto& top = task_path_ ? *task_path_ : key_->path;
  if (is_within(path, top)) return;
  throw Refusal(
      fmt::format("{} reaches only {} and the instances below it: ask for a key that reaches {}",
                  subject(), top, in_quotes(path)));
}

void Rights::check_power_over(const KeyInfo& other) const {
  if (are_all()) return;
  if (!has(Right::manage_keys)) refuse();
  check_reach(other.path);
  if (other.role == KeyRole::worker)
    throw Refusal(
        subject() +
        " is a client's, which can neither make nor revoke a worker's key: do that on the head");
  if (!key_->group.empty() && other.group != key_->group)
    throw Refusal(fmt::format("{} can make and revoke only keys of its own group, {}", subject(),
                              in_quotes(key_->group)));
}

}  // namespace rota::transport
