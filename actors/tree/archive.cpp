#include "actors/tree/archive.hpp"

#include <algorithm>
#include <set>

#include "actors/tree/child_info.hpp"
#include "config/spelling.hpp"

namespace rota::actors {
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
  if (!ChildInfo::read(child))
    throw Error("that child ended before it had started, or has been purged");
  return Archive{child.path(), /*may_tasks_run=*/false}.answer(path, request);
}

Message Archive::answer(const std::string& path, const Message& request) {
  if (path != path_ || !records_) {
    records_.reset();
    auto folder = top_;
    for (auto step = split_first_name(path); !step.first.empty();
         step = split_first_name(step.second)) {
      const os::Folder parent{folder};
      const auto info = ChildInfo::read(parent);
      const auto child =
          find_child(parent, ended_children_in(parent), step.first, info ? info->path : "/");
      folder = parent.child(child).path();
    }
    records_.emplace(folder, may_tasks_run_);
    path_ = path;
  }
  if (is_one_of<ListChildren>(request)) return listing_of(ended_children_in(records_->folder()));
  return records_->answer(request);
}

}  // namespace rota::actors
