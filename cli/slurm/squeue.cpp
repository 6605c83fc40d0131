#include "cli/slurm/columns.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/verbs.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

QueueFormat format_of(const Options& options) {
  if (const auto names = options.get("Format")) return QueueFormat::from_names(*names);
  const auto* usual = options.has("long") ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                                          : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
  return QueueFormat::from_letters(
      options.get("format").value_or(environment_variable("SQUEUE_FORMAT").value_or(usual)));
}

}  // namespace

int squeue_command(const std::vector<std::string>& words) {
  SlurmFlags flags;
  add_flags(flags, SlurmFlag::Use::honoured,
            "array/r format/o= Format/O= help jobs/j= long/l me name/n= nodelist/w= noheader/h "
            "sort/S= states/t= user/u= users= version/V");
  add_flags(flags, SlurmFlag::Use::ignored,
            "account/A= all/a clusters/M= federation hide local noconvert partition/p= qos/q= "
            "reservation/R= verbose/v");
  add_flags(flags, SlurmFlag::Use::refused,
            "iterate/i= json licenses/L= priority/P start steps/s? yaml");
  Options options;
  auto ids = parse_slurm_flags(flags, words, false, options);
  if (answers_help(options, "squeue [OPTIONS]", flags)) return 0;
  if (const auto order = options.get("sort");
      order && order != "i" && order != "+i" && order != "V")
    throw InputError(
        "--sort is supported by Rota only as i, which is the order that it always lists in");
  if (const auto users = options.get("users")) options.add("user", *users);
  if (const auto list = options.get("jobs")) ids.push_back(*list);
  const auto format = format_of(options);
  const TaskFilter filter{options, ids, options.get("states").value_or("")};

  const auto client = connect(Invocation{}.destination());
  if (!options.has("noheader")) print(format.header());
  const auto unknown =
      filter.for_each_line(*client, format.needs_reasons(), !options.has("array"),
                           [&](const QueueLine& line) { print(format.text(line)); });
  if (filter.ids().size() == 1 && !unknown.empty())
    throw InputError("Invalid job id specified: " + unknown[0].text());
  return 0;
}

}  // namespace rota
