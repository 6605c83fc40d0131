#include "cli/commands/resize.hpp"

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "config/job/job_options.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

constexpr Duration child_patience = std::chrono::seconds{5};

std::vector<ChildRow> children_of(client::Client& parent) {
  return parent.ask(ListChildren{}).rows;
}

/// Where the parent is, and the child's name there.
std::pair<client::Destination, std::string> split_path(client::Destination top, std::string path) {
  if (!path.starts_with('/') && !top.at.empty()) path = top.at + "/" + path;
  path.erase(path.find_last_not_of('/') + 1);
  if (path.empty())
    throw InputError(
        "only a child can be resized, such as /a: the root has whatever workers join it");
  const auto slash = path.rfind('/');
  top.at = slash == std::string::npos ? "" : path.substr(0, std::max<std::size_t>(slash, 1));
  return {top, path.substr(slash + 1)};
}

ChildRow find_child(client::Client& parent, const std::string& parent_path,
                    const std::string& name) {
  std::vector<std::string> names;
  for (auto& child : children_of(parent)) {
    if (child.name == name || std::to_string(raw(child.job)) == name) return std::move(child);
    names.push_back(child.name);
  }
  throw InputError(config::no_such_child(parent_path, name, names));
}

/// They are among its tasks, and may never end.
void warn_of_its_children(const client::Destination& where, const std::string& path,
                          const Request& size) {
  Resources room;
  room.add(size.each, size.nodes);
  for (const auto& inner : children_of(*connect(where))) {
    if (!inner.held) continue;
    const auto& due = inner.request;
    room.add(due.each, -std::int64_t{due.nodes});
    if (size.holds(due) && room.covers({})) continue;
    warn(fmt::format("{} has {}, so {} cannot drain until that child is resized or ends",
                     path_below(path, inner.name), request_text(due), path));
  }
}

}  // namespace

bool is_settled(const ChildRow& child) {
  return !child.held || (child.sizing == Sizing::steady && child.held->holds(child.request) &&
                         child.request.holds(*child.held));
}

ChildRow resize_child(const client::Destination& where, const std::string& path, JobId child,
                      const Request& size, bool waits) {
  const auto parent = connect(where);
  for (const auto& warning : parent->ask(Resize{child, size.each, size.nodes}).warnings)
    warn(warning);
  ChildRow row;
  const auto has_settled = [&] {
    const auto children = children_of(*parent);
    const auto found = std::ranges::find(children, child, &ChildRow::job);
    if (found == children.end()) throw Error(path + " has ended");
    return is_settled(row = *found);
  };
  os::wait_until([&] { return has_settled() || row.sizing == Sizing::draining; }, child_patience);
  if (row.sizing == Sizing::draining) warn_of_its_children(where.below(child), path, size);
  if (!waits || is_settled(row)) return row;
  complain("waiting for " + path + (row.sizing == Sizing::draining ? " to drain" : ""));
  os::wait_until(has_settled, endless);
  return row;
}

int resize_command(const Invocation& call) {
  const auto& options = call.options;
  const auto is_given = [&](const config::OptionSpec& spec) { return options.has(spec.name); };
  if (std::ranges::none_of(config::job_option_specs(), is_given))
    throw InputError(
        "nothing to change: give --cpus, --mem, --gpus, --disk, --resource, --nodes or --time");
  config::with_size_options({}, options);  // For its errors, which should come first.
  const auto [where, name] = split_path(call.destination(), call.operands[0]);
  const auto parent = connect(where);
  const auto parent_path = parent->ask(GetStatus{}).site.path;
  auto child = find_child(*parent, parent_path, name);
  const auto path = path_below(parent_path, child.name);
  const auto size = config::with_size_options(child.request, options);

  child = resize_child(where, path, child.job, size, options.has("wait"));
  if (options.has("time")) parent->ask(Control{Verb::update, {{child.job, {}}}, {}, size.limit});
  if (call.json()) {
    print_json(ResizeRow{path, size, !is_settled(child)});
  } else if (is_settled(child)) {
    complain(
        fmt::format("{} {} {}", path, child.held ? "has" : "will start with", request_text(size)));
  } else {
    complain(fmt::format(
        "{} will have {}, once {} (--wait waits for that)", path, request_text(size),
        child.sizing == Sizing::draining ? "the tasks in the way have ended" : "it answers"));
  }
  return 0;
}

}  // namespace rota::cli
