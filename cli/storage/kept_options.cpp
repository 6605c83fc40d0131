#include "cli/storage/kept_options.hpp"

#include <set>

#include "actors/queue/checksum.hpp"
#include "config/spelling.hpp"
#include "config/worker_options.hpp"
#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota {
namespace {

bool is_worker_option(const std::string& name) {
  return std::ranges::count(worker_option_specs(), name, &OptionSpec::name) > 0;
}

std::vector<std::string> lasting_option_names() {
  std::vector<std::string> names{"listen", "metrics", "split", "no-worker"};
  for (const auto& spec : worker_option_specs()) names.push_back(spec.name);
  return names;
}

std::set<std::string> forgotten_names(const Options& given) {
  const auto known = lasting_option_names();
  std::set<std::string> names;
  for (const auto& list : given.all("forget")) {
    for (const auto name : split(list, ',')) {
      if (name == "all") {
        names.insert(known.begin(), known.end());
      } else if (std::ranges::count(known, name) > 0) {
        names.emplace(name);
      } else {
        throw InputError("--forget: " + unknown_name("option", name, known));
      }
    }
  }
  return names;
}

Options read_kept_options(const Folder& folder) {
  const auto bytes = try_read_file(folder.kept_options());
  // Sizes and addresses describe the machine on which they were given.
  if (!bytes || folder.other_host()) return {};
  const auto entries =
      try_decode<std::vector<Options::Entry>>(checked_content(*bytes).value_or(""));
  if (!entries) {
    throw Error(folder.kept_options().string() +
                " is damaged: remove it, and give the options of `rota start` again");
  }
  Options options;
  for (const auto& [name, value] : *entries) options.add(name, value);
  return options;
}

}  // namespace

StartOptions merge_with_kept(const Options& given, const Folder& folder) {
  const auto earlier = read_kept_options(folder);
  auto dropped = forgotten_names(given);
  // After a clean stop, an instance that no other machine can join would only stand still.
  const bool was_stopped = folder.owner().value_or(Folder::Owner{.stopped = true}).stopped;
  const bool keeps_listening = earlier.has("listen") && !dropped.contains("listen");
  if (!worker_arguments(given).empty() || (was_stopped && !keeps_listening))
    dropped.insert("no-worker");

  StartOptions result;
  bool has_worker = true;
  for (const auto& name : lasting_option_names()) {
    const bool is_kept = !given.has(name) && !dropped.contains(name);
    for (auto value : (is_kept ? earlier : given).all(name)) {
      // A later start may be in another working folder.
      if (!value.empty() && (name == "workdir" || (name == "cgroup" && value != "none")))
        value = std::filesystem::absolute(value);
      result.stored.add(name, value);
      has_worker = has_worker && name != "no-worker";
      if (is_kept && !has_worker && is_worker_option(name)) continue;
      result.in_use.add(name, value);
      if (is_kept) result.kept.add(name, value);
    }
  }
  result.worker_has_changed = worker_arguments(result.stored) != worker_arguments(earlier);
  result.forgets_listen = dropped.contains("listen");
  return result;
}

void keep_options(const Options& stored, const Folder& folder) {
  if (stored.entries().empty()) {
    std::filesystem::remove(folder.kept_options());
    return;
  }
  const auto bytes = with_checksum(encode(stored.entries()));
  if (try_read_file(folder.kept_options()) == bytes) return;
  folder.make_room();
  write_file(folder.kept_options(), bytes);
  sync_folder(folder.path());
}

std::string options_text(const Options& options) {
  std::vector<std::string> words;
  for (const auto& [name, value] : options.entries())
    words.push_back("--" + name + (value.empty() ? "" : " " + printable(value)));
  return join(words, " ");
}

}  // namespace rota
