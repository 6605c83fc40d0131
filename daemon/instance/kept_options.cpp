#include "daemon/instance/kept_options.hpp"

#include <set>

#include "actors/journal/checksum.hpp"
#include "config/spelling.hpp"
#include "config/worker_options.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "transport/access.hpp"
#include "transport/codec.hpp"

namespace rota::daemon {
namespace {

bool is_worker_option(const std::string& name) {
  return std::ranges::count(config::worker_option_specs(), name, &config::OptionSpec::name) > 0;
}

std::vector<std::string> lasting_option_names() {
  std::vector<std::string> names{"listen", "metrics", "split", "no-worker"};
  for (const auto& spec : config::worker_option_specs()) names.push_back(spec.name);
  return names;
}

/// Returns the options that `--forget` names.
std::set<std::string> forgotten_names(const config::Options& given) {
  const auto known = lasting_option_names();
  std::set<std::string> names;
  for (const auto& list : given.all("forget")) {
    for (const auto name : config::split(list, ',')) {
      if (name == "all") {
        names.insert(known.begin(), known.end());
      } else if (std::ranges::count(known, name) > 0) {
        names.emplace(name);
      } else {
        throw InputError("--forget: " + config::unknown_name("option", name, known));
      }
    }
  }
  return names;
}

bool is_backup_of_other_host(const os::Folder& folder) {
  auto mark = os::read_properties(folder.backup_mark());
  return mark && (*mark)["host"] != os::host_name();
}

config::Options read_kept_options(const os::Folder& folder) {
  const auto bytes = os::try_read_file(folder.kept_options());
  // The kept sizes and addresses describe the machine on which they were given.
  if (!bytes || folder.other_host() || is_backup_of_other_host(folder)) return {};
  const auto entries = transport::try_decode<std::vector<config::Options::Entry>>(
      actors::checked_content(*bytes).value_or(""));
  if (!entries) {
    throw Error(folder.kept_options().string() +
                " is damaged: remove it, and give the options of `rota start` again");
  }
  config::Options options;
  for (const auto& [name, value] : *entries) options.add(name, value);
  return options;
}

}  // namespace

StartOptions merge_with_kept(const config::Options& given, const os::Folder& folder) {
  const auto earlier = read_kept_options(folder);
  auto dropped = forgotten_names(given);
  // `--no-worker` is dropped if a worker's option is given. It is also dropped after a clean stop
  // unless the instance goes on listening, because nothing could then run.
  const bool was_stopped = folder.owner().value_or(os::Folder::Owner{.stopped = true}).stopped;
  const bool keeps_listening = earlier.has("listen") && !dropped.contains("listen");
  if (!config::worker_arguments(given).empty() || (was_stopped && !keeps_listening))
    dropped.insert("no-worker");

  StartOptions result;
  bool has_worker = true;
  for (const auto& name : lasting_option_names()) {
    const bool is_kept = !given.has(name) && !dropped.contains(name);
    for (auto value : (is_kept ? earlier : given).all(name)) {
      // A later start may be in another working folder.
      if (!value.empty() && (name == "workdir" || (name == "cgroup" && value != "none")))
        value = std::filesystem::absolute(value);
      // A backup has its original's keys, so on the same port it would get the original's workers.
      if (is_kept && (name == "listen" || name == "metrics") && exists(folder.backup_mark())) {
        const auto address = transport::HostPort::parse(value);
        if (address.port != 0) result.original_ports.add(name, value);
        value = transport::HostPort{address.host, 0}.text();
      }
      result.stored.add(name, value);
      has_worker = has_worker && name != "no-worker";
      if (is_kept && !has_worker && is_worker_option(name)) continue;
      result.in_use.add(name, value);
      if (is_kept) result.kept.add(name, value);
    }
  }
  result.worker_has_changed =
      config::worker_arguments(result.stored) != config::worker_arguments(earlier);
  result.forgets_listen = dropped.contains("listen");
  return result;
}

void keep_options(const config::Options& stored, const os::Folder& folder) {
  if (stored.entries().empty()) {
    std::filesystem::remove(folder.kept_options());
    return;
  }
  const auto bytes = actors::with_checksum(transport::encode(stored.entries()));
  if (os::try_read_file(folder.kept_options()) == bytes) return;
  folder.make_room();
  os::write_file(folder.kept_options(), bytes);
  os::sync_folder(folder.path());
}

std::string options_text(const config::Options& options) {
  std::vector<std::string> words;
  for (const auto& [name, value] : options.entries())
    words.push_back("--" + name + (value.empty() ? "" : " " + printable(value)));
  return config::join(words, " ");
}

}  // namespace rota::daemon
