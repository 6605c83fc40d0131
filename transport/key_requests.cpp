#include "transport/key_requests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::transport {
namespace {

std::string by_whom(const Rights& rights) {
  return rights.key() != nullptr ? ", with the key " + rights.key()->name : "";
}

KeyAnswer create_key(CreateKey& request, const Rights& rights, KeyRing& keys) {
  auto& wanted = request.key;
  const auto* maker = rights.key();
  if (maker != nullptr && wanted.group.empty()) wanted.group = maker->group;
  wanted.made_by = maker != nullptr ? maker->name : "";
  wanted.created = os::wall_now();
  rights.check_power_over(wanted);
  const auto by = by_whom(rights);
  const auto& key = keys.add(std::move(wanted), request.public_key);
  const auto& port = keys.full_access();
  return {.reply = KeyCreated{.key = key, .endpoint = port.endpoint, .server_key = port.server_key},
          .notice = fmt::format("made the {}'s key {} for {}{}", name_of(key.role), key.name,
                                key.path, by)};
}

std::vector<KeyInfo> keys_within(const std::string& path, const Rights& rights,
                                 const KeyRing& keys) {
  rights.check_reach(path);
  auto found = keys.list();
  std::erase_if(found, [&](const KeyInfo& key) { return !is_within(key.path, path); });
  return found;
}

KeyAnswer revoke_key(const RevokeKey& request, const Rights& rights, KeyRing& keys) {
  const auto known = keys_within(request.path, rights, keys);
  const auto key = std::ranges::find(known, request.name, &KeyInfo::name);
  if (key == known.end()) {
    throw InputError(fmt::format(
        "there is no key named {} for {} or below it: `rota access list` names the keys",
        in_quotes(request.name), printable(request.path)));
  }
  rights.check_power_over(*key);
  const auto by = by_whom(rights);
  auto revoked = keys.remove(*key);
  std::vector<std::string> names;
  std::ranges::transform(revoked, std::back_inserter(names), &KeyInfo::name);
  return {.reply = KeyList{std::move(revoked)},
          .notice = fmt::format("revoked the key{} {}{}", names.size() > 1 ? "s" : "",
                                fmt::join(names, ", "), by)};
}

}  // namespace

KeyAnswer answer_key_request(Message& request, const Rights& rights, KeyRing& keys) {
  KeyAnswer answer{.reply = Failure{"the request is malformed", true}};
  try {
    handle_as<Role::process>(
        request, [&](CreateKey& create) { answer = create_key(create, rights, keys); },
        [&](const ListKeys& list) { answer.reply = KeyList{keys_within(list.path, rights, keys)}; },
        [&](const RevokeKey& revoke) { answer = revoke_key(revoke, rights, keys); });
  } catch (const InputError& error) {
    answer.reply = Failure{error.what(), true};
  } catch (const Error& error) {
    answer.reply = Failure{error.what()};
  }
  return answer;
}

}  // namespace rota::transport
