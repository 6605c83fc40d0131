#include "actors/tree/archive.hpp"

#include <fmt/core.h>

#include "actors/files/value_store.hpp"
#include "actors/journal/call_results.hpp"
#include "actors/journal/checksum.hpp"
#include "actors/journal/listing.hpp"
#include "actors/journal/output_reader.hpp"
#include "actors/journal/unreported.hpp"
#include "actors/metrics/accountant.hpp"
#include "actors/tree/child_folders.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

/// A child that was killed could not record that its tasks were stopped with it.
template <class Count>
BasicCounts<Count> with_nothing_running(BasicCounts<Count> counts) {
  counts[State::pending] += std::exchange(counts[State::running], 0);
  return counts;
}

TaskList with_nothing_running(TaskList list) {
  for (auto& task : list.rows) {
    if (task.folded) task.folded = with_nothing_running(*task.folded);
    if (task.state != State::running) continue;
    task.state = State::pending;
    task.attempts.back().result = {.outcome = Outcome::lost, .end = task.attempts.back().start};
  }
  return list;
}

Status last_status(const os::Folder& folder, const ChildInfo& info, Store& store) {
  const auto choice =
      transport::try_decode<Choice>(
          checked_content(os::try_read_file(folder.settings()).value_or("")).value_or(""))
          .value_or(Choice{info.job.preset});
  return {.site = {.folder = folder.path(), .path = info.path},
          .settings = {choice.preset, choice.plugin},
          .phase = "ended",
          .tasks = with_nothing_running(store.meta().totals().all),
          .in_portions = with_nothing_running(store.meta().totals().in_portions)};
}

Message read_journal(const os::Folder& folder, const ChildInfo& info, const Message& request) {
  if (!exists(folder.journal()))
    throw Error(info.path + " has ended before its scheduler had ever started");
  await_exit(folder);
  Store store{folder.journal()};
  if (is_one_of<GetStatus>(request)) return last_status(folder, info, store);
  if (const auto* list = std::get_if<ListTasks>(&request))
    return with_nothing_running(list_tasks(store, *list));
  if (is_one_of<GetGroups>(request)) return Groups{.use = store.meta().groups()};
  if (is_one_of<ListUnreported>(request)) return list_unreported(store, {});
  if (const auto* wanted = std::get_if<FetchResults>(&request))
    return fetch_results(store, *wanted);
  if (const auto* wanted = std::get_if<AwaitResults>(&request)) {
    auto page = ended_calls(store, *wanted, /*finds_missing=*/true);
    if (page.results.empty()) throw Error(info.path + " has ended before the call did");
    return page;
  }
  if (const auto* wait = std::get_if<Wait>(&request)) {
    auto result = tally(store, *wait);
    if (result.tasks.unfinished() == 0) return result;
    throw Error(fmt::format("{} has ended, with {} of those unfinished", info.path,
                            counted(result.tasks.unfinished(), "task")));
  }
  auto read = std::get<ReadOutput>(request);
  // No more output will come, so there is nothing to wait for.
  read.follow = read.whole = read.unordered = false;
  OutputStore output{store, folder.output(), unlimited};
  return read_output(store, output, read);
}

}  // namespace

std::vector<ChildRow> ended_children_in(const os::Folder& folder) {
  std::vector<ChildRow> rows;
  for (const auto& child : children_in(folder)) rows.push_back(child.row());
  return rows;
}

JobId find_child(const os::Folder& folder, const std::vector<ChildRow>& children,
                 const std::string& name, const std::string& parent_path) {
  const auto is_named = [&](JobId job) { return std::to_string(raw(job)) == name; };
  std::vector<std::string> names;
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    if (child->name == name || is_named(child->job)) return child->job;
    names.push_back(child->name);
  }
  for (const auto& child : children_in(folder)) {
    if (std::ranges::any_of(child.earlier_jobs, is_named)) return child.job.id;
  }
  throw InputError(config::no_such_child(parent_path, name, names));
}

Children listing_of(std::vector<ChildRow> children) {
  std::set<std::string> taken;
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    if (!taken.insert(child->name).second) child->name = std::to_string(raw(child->job));
  }
  return {std::move(children)};
}

std::pair<std::string, std::string> split_first_name(std::string_view path) {
  path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  const auto name = path.substr(0, path.find('/'));
  return {
      std::string{name},
      std::string{path.substr(std::min(path.find_first_not_of('/', name.size()), path.size()))}};
}

Message answer_from_records(const os::Folder& child, const std::string& path,
                            const Message& request) {
  const auto info = ChildInfo::read(child);
  if (!info) throw Error("that child ended before it had started, or has been purged");
  if (const auto [name, rest] = split_first_name(path); !name.empty())
    return answer_from_records(
        child.child(find_child(child, ended_children_in(child), name, info->path)), rest, request);

  if (is_one_of<GetStatus, ListTasks, Wait, ReadOutput, ListUnreported, GetGroups, AwaitResults,
                FetchResults>(request))
    return read_journal(child, *info, request);
  if (const auto* wanted = std::get_if<ReadValue>(&request))
    return read_value(child.values(), *wanted);
  if (is_one_of<ListChildren>(request)) return listing_of(ended_children_in(child));
  if (is_one_of<Reported>(request)) return Done{};  // The records are never written.
  if (is_one_of<Expect>(request)) return Expected{};
  if (is_one_of<ListWorkers>(request)) return WorkerList{};
  if (is_one_of<Stop>(request)) return Done{0, {info->path + " has ended already"}};
  if (const auto* question = std::get_if<Explain>(&request))
    return Explanations{std::vector(question->tasks.size(), Explanation{Reason::stopping})};
  if (const auto* question = std::get_if<GetAccounts>(&request))
    return stored_accounts(child.overhead(), question->span);
  throw Error(
      info->path + " has ended, so its jobs and output can only be read" +
      (info->has_command == false ? ", until a child of the same name resumes its queue" : ""));
}

}  // namespace rota::actors
