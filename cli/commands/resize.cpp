// `rota resize`.
#include "cli/commands/resize.hpp"

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "client/resize.hpp"
#include "client/shares.hpp"
#include "client/tree.hpp"
#include "config/job/job_options.hpp"
#include "config/job/share_options.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

/// Returns where the parent of the child at `path` is, and the child's name there.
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

}  // namespace

ChildRow resize_child(const client::Destination& where, const std::string& path, JobId child,
                      const Request& size, bool waits) {
  const auto parent = connect(where);
  client::Resizing resizing{*parent, child, path, size, warn};
  auto row = resizing.await_answer();
  const bool is_draining = row.resize_state == ResizeState::draining;
  if (is_draining) {
    for (const auto& inner : client::children_in_the_way(*connect(where.below(child)), size)) {
      warn(fmt::format("{} has {}, so {} cannot drain until that child is resized or ends",
                       path_below(path, inner.name), request_text(inner.request), path));
    }
  }
  if (!waits || client::is_settled(row)) return row;
  complain("waiting for " + path + (is_draining ? " to drain" : ""));
  return resizing.await_settled();
}

int resize_command(const Invocation& call) {
  const auto& options = call.options;
  const auto is_given = [&](const config::OptionSpec& spec) { return options.has(spec.name); };
  const bool has_terms = config::has_share_options(options);
  if (!has_terms && std::ranges::none_of(config::job_option_specs(), is_given))
    throw InputError(
        "nothing to change: give --cpus, --mem, --gpus, --disk, --resource, --nodes or --time, or "
        "for an elastic child --share, --limit, --weight or --reclaim-after");
  // A bad size is reported before anything is asked of the instance.
  config::with_size_options({}, options);
  const auto [where, name] = split_path(call.destination(), call.operands[0]);
  const auto parent = connect(where);
  const auto parent_path = parent->ask(GetStatus{}).site.path;
  auto child = client::find_child(*parent, parent_path, name);
  const auto path = path_below(parent_path, child.name);
  const auto size = config::with_size_options(child.request, options);

  auto terms = child.size().elasticity;
  if (terms) {
    terms = config::with_share_options(*terms, options);
    parent->ask(Resize{.child = child.job, .each = size.each, .elasticity = terms});
    if (options.has("share")) client::warn_if_shares_do_not_fit(*parent, warn);
  } else if (has_terms) {
    throw InputError(path +
                     " is a fixed child, so it has no share: stop it, and nest one of the same "
                     "name with --share, which resumes its queue");
  } else {
    child = resize_child(where, path, child.job, size, options.has("wait"));
  }
  if (options.has("time"))
    parent->ask(Control{.verb = Verb::update, .jobs = {{.job = child.job}}, .limit = size.limit});
  if (call.json()) {
    print_json(
        ResizeRow{.path = path, .size = {size, terms}, .pending = !client::is_settled(child)});
  } else if (terms) {
    complain(path + " has " + terms->text());
  } else if (client::is_settled(child)) {
    complain(
        fmt::format("{} {} {}", path, child.held ? "has" : "will start with", request_text(size)));
  } else {
    complain(
        fmt::format("{} will have {}, once {} (--wait waits for that)", path, request_text(size),
                    child.resize_state == ResizeState::draining ? "the tasks in the way have ended"
                                                                : "it answers"));
  }
  return 0;
}

}  // namespace rota::cli
