#include "config/presets/tree_file.hpp"

#include <set>

#include "config/spelling.hpp"
#include "config/toml.hpp"
#include "config/units.hpp"

namespace rota::config {
namespace {

constexpr std::int64_t most_instances = 100'000;

/// Reads the tables of a tree file, and counts the instances that they describe.
class TreeReader {
 public:
  explicit TreeReader(const Source& source) : source_(source) {}

  DescribedInstance read(const toml::table& table, bool is_top) {
    static const std::vector<std::string> top_keys{"preset", "set", "child"};
    static const std::vector<std::string> child_keys{
        "name",     "count",   "preset",    "set",           "child",    "cpus", "mem",
        "gpus",     "disk",    "resources", "nodes",         "time",     "bind", "grace",
        "priority", "require", "prefer",    "tolerate",      "tag",      "with", "apart",
        "share",    "limit",   "weight",    "reclaim-after", "policy-on"};
    static const std::vector<std::string> lists{"require", "prefer", "tolerate",
                                                "tag",     "with",   "apart"};
    const auto& known = is_top ? top_keys : child_keys;
    DescribedInstance instance{.place = source_.place(std::max(table.source().begin.line, 1U))};
    for (const auto& [name, node] : table) {
      const std::string key{name.str()};
      if (std::ranges::count(known, key) == 0) fail(node, unknown_name("key", key, known));
      if (key == "child") {
        if (!node.is_array_of_tables())
          fail(node, "children are tables: write [[child]], and [[child.child]] below one");
        for (const auto& child : *node.as_array())
          add_children(*child.as_table(), instance.children);
      } else if (key == "set" || key == "resources" || key == "share" || key == "limit") {
        if (!node.is_table())
          fail(node, fmt::format("`{0}` is a table: write {0} = {{NAME = VALUE}}", key));
        if (key == "share" && node.as_table()->empty()) instance.options.add(key, "cpus=0");
        for (const auto& [inner, value] : *node.as_table())
          instance.options.add(
              key == "resources" ? "resource" : key,
              std::string{inner.str()} + "=" + text_of(source_, inner.str(), value));
      } else if (node.is_array() && std::ranges::count(lists, key) > 0) {
        for (const auto& value : *node.as_array())
          instance.options.add(key, text_of(source_, key, value));
      } else {
        instance.options.add(key, text_of(source_, key, node));
      }
    }
    return instance;
  }

 private:
  [[noreturn]] void fail(const toml::node& node, const std::string& text) const {
    source_.fail(node.source().begin.line, text);
  }

  /// Adds the children that one `[[child]]` table describes. There are `count` of them.
  void add_children(const toml::table& table, std::vector<DescribedInstance>& siblings) {
    const auto before = instances_;
    auto model = read(table, false);
    const auto name = model.options.get("name");
    if (!name) fail(table, "this child has no name: add a line such as name = \"team\"");
    const auto count = model.options.has("count") ? whole_number(*model.options.get("count")) : 1;
    if (!count || *count < 0 || *count > most_instances)
      fail(table, "`count` is a whole number, from 0");
    // Each copy of the child counts together with all its descendants.
    instances_ = before + *count * (instances_ - before + 1);
    if (instances_ > most_instances)
      fail(table, "a tree has at most " + counted(most_instances, "instance"));

    std::set<std::string> taken;
    for (const auto& sibling : siblings) taken.insert(sibling.name);
    for (std::int64_t nth = 1; nth <= *count; ++nth) {
      auto& child = siblings.emplace_back(model);
      child.name = model.options.has("count") ? fmt::format("{}-{}", *name, nth) : *name;
      child.options.add("name", child.name);
      if (taken.contains(child.name))
        fail(table, "two children of one parent are named " + in_quotes(child.name));
    }
  }

  const Source& source_;
  std::int64_t instances_ = 0;
};

}  // namespace

DescribedInstance read_tree_file(Source source) {
  const auto file = parse_toml(source);
  auto top = TreeReader{source}.read(file, true);
  if (file.empty())
    throw InputError(source.name() +
                     " describes nothing: add a [[child]] table with its name and cpus");
  return top;
}

}  // namespace rota::config
