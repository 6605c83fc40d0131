#include "transport/key_ring.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <set>
#include <sstream>

#include "core/model/errors.hpp"
#include "core/model/job.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"

namespace rota::transport {
namespace {

/// A key's line in the file reads `key:NAME PUBLIC,ROLE,PATH,GROUP,MADE-BY,CREATED`. None of those
/// can hold a comma or a space.
constexpr std::string_view line_prefix = "key:";

bool is_word(std::string_view text) {
  constexpr std::size_t longest = 64;
  return !text.empty() && text.size() <= longest && text.front() != '-' &&
         std::ranges::all_of(text, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_' ||
                  letter == '@';
         });
}

bool is_instance_path(const std::string& path) {
  constexpr std::size_t longest = 4096;
  if (path == "/") return true;
  if (!path.starts_with('/') || path.ends_with('/') || path.size() > longest) return false;
  std::istringstream names{path.substr(1)};
  for (std::string name; std::getline(names, name, '/');) {
    if (!Nesting::is_name(name)) return false;
  }
  return true;
}

void check_form(const KeyInfo& key, const std::string& public_key) {
  const std::string rule =
      " must have at most 64 letters, digits, '.', '-', '_' and '@', and not begin with '-'";
  if (!is_word(key.name)) throw InputError("the key's name " + in_quotes(key.name) + rule);
  if (!key.group.empty() && !is_word(key.group))
    throw InputError("--group " + in_quotes(key.group) + rule);
  if (!is_instance_path(key.path))
    throw InputError(in_quotes(key.path) + " is not the path of an instance, such as /a/b");
  if (key.role == KeyRole::worker && key.path != "/")
    throw InputError("workers join the root, so a worker's key cannot be for " + key.path +
                     ": leave out --at");
  if (!is_key(public_key)) throw InputError("the public key is malformed");
}

std::string line_of(const KeyInfo& key, const std::string& public_key) {
  return fmt::format("{},{},{},{},{},{}", public_key, name_of(key.role), key.path, key.group,
                     key.made_by, key.created.time_since_epoch().count());
}

/// Returns the public half and the rest of a key. Throws `InputError` if the line is malformed.
std::pair<std::string, KeyInfo> parse_key_line(std::string name, const std::string& line) {
  KeyInfo key{.name = std::move(name), .path = ""};
  std::string public_key;
  std::string role;
  std::string created;
  std::istringstream cells{line};
  for (auto* cell : {&public_key, &role, &key.path, &key.group, &key.made_by, &created})
    std::getline(cells, *cell, ',');
  const auto* known = std::ranges::find(key_role_names, role);
  Duration::rep since_epoch = 0;
  if (known == key_role_names.end() ||
      std::from_chars(created.data(), created.data() + created.size(), since_epoch).ec !=
          std::errc{})
    throw InputError("the line is malformed");
  key.role = static_cast<KeyRole>(known - key_role_names.begin());
  key.created = WallTime{Duration{since_epoch}};
  check_form(key, public_key);
  return {public_key, key};
}

}  // namespace

KeyRing::KeyRing(Path file) : file_(std::move(file)) {
  auto stored = os::read_properties(file_);
  if (!stored && errno != ENOENT) os::throw_system_error("cannot read " + file_.string());
  if (!stored) return;
  const auto damage = [&](const std::string& line) {
    return Error(fmt::format(
        "{} is damaged at its line {}: restore it, or delete it, which revokes every key",
        printable(file_.string()), in_quotes(line)));
  };
  const auto own_key = [&](const std::string& name) {
    if (!is_key((*stored)[name])) throw damage(name);
    return (*stored)[name];
  };
  own_ = {.server_secret = own_key("server-secret"),
          .access = {.server_key = own_key("server-key"),
                     .public_key = own_key("public-key"),
                     .secret_key = own_key("secret-key")}};
  for (const auto& [name, line] : *stored) {
    if (!name.starts_with(line_prefix)) continue;
    try {
      named_.insert(parse_key_line(name.substr(line_prefix.size()), line));
    } catch (const InputError&) {
      throw damage(name);
    }
  }
}

void KeyRing::store(const OwnKeys& own, const ByPublicKey& named) const {
  os::Properties lines{{"server-secret", own.server_secret},
                       {"server-key", own.access.server_key},
                       {"public-key", own.access.public_key},
                       {"secret-key", own.access.secret_key}};
  for (const auto& [public_key, key] : named)
    lines[std::string{line_prefix} + key.name] = line_of(key, public_key);
  os::write_properties(file_, lines);
  // Otherwise a loss of power could bring back a key that has been revoked.
  os::sync_folder(file_.parent_path());
}

void KeyRing::make_own_keys() {
  if (!own_.server_secret.empty()) return;
  const auto server = make_key_pair();
  const auto full = make_key_pair();
  OwnKeys own{.server_secret = server.secret_key,
              .access = {.server_key = server.public_key,
                         .public_key = full.public_key,
                         .secret_key = full.secret_key}};
  store(own, named_);
  own_ = std::move(own);
}

const KeyInfo* KeyRing::find(std::string_view public_key) const {
  const auto found = named_.find(public_key);
  return found != named_.end() ? &found->second : nullptr;
}

std::vector<KeyInfo> KeyRing::list() const {
  std::vector<KeyInfo> keys;
  keys.reserve(named_.size());
  for (const auto& entry : named_) keys.push_back(entry.second);
  std::ranges::sort(keys, {}, &KeyInfo::name);
  return keys;
}

const KeyInfo& KeyRing::add(KeyInfo key, const std::string& public_key) {
  check_form(key, public_key);
  if (own_.access.endpoint.empty())
    throw Error(
        "the instance has no TCP port, so a key would be of no use: stop it, and start it with "
        "--listen HOST:PORT");
  const auto* same = find(public_key);
  if (same != nullptr && same->name == key.name && same->made_by == key.made_by) return *same;
  if (same != nullptr || public_key == own_.access.public_key)
    throw InputError("that public key is in use");
  if (std::ranges::any_of(named_, [&](const auto& other) { return other.second.name == key.name; }))
    throw InputError(fmt::format(
        "there is already a key named '{0}': choose another name, or run `rota access revoke {0}`",
        key.name));
  if (named_.size() >= most_keys)
    throw Error(fmt::format("there are {} keys, which is the limit: revoke some", most_keys));
  auto named = named_;
  named.emplace(public_key, std::move(key));
  store(own_, named);
  named_ = std::move(named);
  return named_.at(public_key);
}

std::vector<KeyInfo> KeyRing::remove(const KeyInfo& key) {
  std::multimap<std::string, KeyInfo> by_maker;
  for (const auto& other : list()) by_maker.emplace(other.made_by, other);
  std::vector removed{key};
  std::set<std::string> names;
  for (std::size_t nth = 0; nth < removed.size(); ++nth) {
    const auto maker = removed[nth].name;
    if (!names.insert(maker).second) continue;
    for (auto [made, end] = by_maker.equal_range(maker); made != end; ++made)
      removed.push_back(made->second);
  }
  auto named = named_;
  std::erase_if(named, [&](const auto& entry) { return names.contains(entry.second.name); });
  store(own_, named);
  named_ = std::move(named);
  return removed;
}

std::string KeyRing::task_key_of(const std::string& instance_path) const {
  if (own_.server_secret.empty()) return {};
  static const bool is_ready = sodium_init() >= 0;
  if (!is_ready) throw Error("cannot initialise libsodium");
  const auto bytes_of = [](const std::string& text) {
    return reinterpret_cast<const unsigned char*>(text.data());
  };
  const auto subject = "task key of " + instance_path;
  std::array<unsigned char, crypto_generichash_BYTES> hash{};
  crypto_generichash(hash.data(), hash.size(), bytes_of(subject), subject.size(),
                     bytes_of(own_.server_secret), own_.server_secret.size());
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

// A child's command is a task of the parent, and has the parent's key for the child's path.
bool KeyRing::accepts(const TaskKey& key) const {
  if (!is_instance_path(key.path)) return false;
  const auto is_key_of = [&](const std::string& path) {
    const auto wanted = task_key_of(path);
    return !wanted.empty() && key.value.size() == wanted.size() &&
           sodium_memcmp(key.value.data(), wanted.data(), wanted.size()) == 0;
  };
  return is_key_of(key.path) || is_key_of(Path{key.path}.parent_path());
}

}  // namespace rota::transport
