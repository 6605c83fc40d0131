#include "config/job/share_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

/// Applies one `NAME=AMOUNT` of a share or a limit.
void set_amount(const std::string& option, const std::string& pair, Amounts& amounts) {
  static const std::vector<std::string> names{"cpus", "mem", "gpus"};
  if (pair.find('=') == std::string::npos)
    throw InputError(fmt::format("{} takes amounts by name, such as cpus=8,gpus=2, and not {}",
                                 option, in_quotes(pair)));
  const auto [name, text] = parse_pair(option, pair);
  const auto place = std::ranges::find(names, name);
  if (place == names.end()) throw InputError(option + ": " + unknown_name("resource", name, names));
  auto& amount = amounts.*amount_kinds.at(static_cast<std::size_t>(place - names.begin()));
  const auto what = option + " " + name;
  if (text == "none") {
    amount = option == "--limit" ? Amounts::no_limit : 0;
    return;
  }
  amount =
      std::min(name == "mem" ? parse_size(what, text) : parse_milli(what, text), Amounts::no_limit);
  if (name == "gpus" && amount % whole != 0)
    throw InputError(what + ": a child takes whole GPUs, which its own jobs may then share");
}

void set_amounts(const std::string& name, const Options& options, Amounts& amounts) {
  for (const auto& list : options.all(name)) {
    std::istringstream pairs{list + ","};
    for (std::string pair; std::getline(pairs, pair, ',');) set_amount("--" + name, pair, amounts);
  }
}

}  // namespace

OptionSpecs share_option_specs() {
  const char* group = "An elastic child";
  return {{.name = "share",
           .value = "K=N,...",
           .help = "It is sure of this much cpus, mem and gpus, over any workers",
           .group = group,
           .repeatable = true},
          {.name = "limit",
           .value = "K=N,...",
           .help = "It may borrow idle room up to this (default: everything)",
           .group = group,
           .repeatable = true},
          {.name = "weight",
           .value = "W",
           .help = "Borrowers divide idle room by this (default 1)",
           .group = group},
          {.name = "reclaim-after",
           .value = "D",
           .help = "Requeue borrowers' tasks once a share has waited this long",
           .group = group}};
}

bool has_share_options(const Options& options) {
  return std::ranges::any_of(share_option_specs(),
                             [&](const auto& spec) { return options.has(spec.name); });
}

Elasticity with_share_options(Elasticity terms, const Options& options) {
  for (const char* name :
       {"cpus", "mem", "gpus", "disk", "resource", "nodes", "bind", "tag", "with", "apart"}) {
    if (!options.has(name)) continue;
    throw InputError(
        fmt::format("--{} is for a fixed child: an elastic one gets what its tasks ask for, within "
                    "its --share and --limit",
                    name));
  }
  set_amounts("share", options, terms.share);
  set_amounts("limit", options, terms.limit);
  if (const auto weight = options.get("weight"))
    terms.weight_milli = parse_milli("--weight", *weight);
  if (const auto patience = options.get("reclaim-after")) {
    const bool is_never = *patience == "never" || *patience == "none";
    terms.reclaim_after = is_never ? endless : parse_duration("--reclaim-after", *patience);
  }
  if (terms.weight_milli <= 0) throw InputError("--weight must be more than 0");
  if (terms.limit.cpus_milli == 0) throw InputError("--limit cpus=0 would let no task run");
  if (!terms.is_valid()) {
    throw InputError(fmt::format("the share of {} is more than the limit of {}",
                                 amounts_text(terms.share), amounts_text(terms.limit)));
  }
  return terms;
}

}  // namespace rota::config
