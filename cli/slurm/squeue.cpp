// The stand-in for `squeue`.
#include <cstring>

#include "cli/commands/commands.hpp"
#include "cli/slurm/columns.hpp"
#include "cli/slurm/commands.hpp"
#include "config/slurm/ids.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// By default Slurm knows a job for this long after its end. Scripts poll until it no longer does.
constexpr Duration ended_job_age = std::chrono::minutes{5};

std::optional<QueueFormat> format_in(const config::Options& options) {
  if (options.has("Format"))
    return QueueFormat::from_names(config::join(config::listed_items(options, "Format"), ","));
  if (const auto letters = options.get("format")) return QueueFormat::from_letters(*letters);
  if (options.has("long"))
    return QueueFormat::from_letters("%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R");
  return std::nullopt;
}

/// Compares two values of the field with that letter, as `strcmp` does.
int compare_field(char letter, const std::string& one, const std::string& other) {
  if (const auto first = config::whole_number(one), second = config::whole_number(other);
      first && second)
    return static_cast<int>(first > second) - static_cast<int>(first < second);
  // Of two lengths of time, the one with more digits is the longer.
  if (std::strchr("MlL", letter) != nullptr && one.size() != other.size())
    return one.size() < other.size() ? -1 : 1;
  return strverscmp(one.c_str(), other.c_str());
}

/// `order` lists the letters of fields, such as `t,-S`. A minus reverses the field after it.
void sort_lines(std::vector<QueueLine>& lines, std::string order) {
  std::ranges::replace(order, 'p', 'Q');  // Both letters stand for the priority.
  std::erase_if(order, [](char letter) { return letter == ',' || letter == '+'; });
  std::ranges::stable_sort(lines, [&](const QueueLine& one, const QueueLine& other) {
    bool is_reversed = false;
    for (const char letter : order) {
      if (letter != '-') {
        const int difference =
            compare_field(letter, queue_value(letter, one), queue_value(letter, other));
        if (difference != 0) return (difference < 0) != is_reversed;
      }
      is_reversed = letter == '-';
    }
    return false;
  });
}

}  // namespace

int squeue_command(const std::vector<std::string>& words) {
  config::SlurmFlags flags;
  config::add_flags(
      flags, config::SlurmFlag::Use::honoured,
      "array/r format/o= Format/O= help jobs/j= long/l me name/n= nodelist/w= noheader/h "
      "sort/S= states/t>state= user/u= users>user= version/V");
  config::add_flags(
      flags, config::SlurmFlag::Use::ignored,
      "account/A= all/a clusters/M= federation hide local noconvert partition/p= qos/q= "
      "reservation/R= verbose/v");
  config::add_flags(flags, config::SlurmFlag::Use::refused,
                    "iterate/i= json licenses/L= priority/P start steps/s? yaml");
  const auto typed = parse_options_and_ids(flags, words);
  if (answers_help(typed, "squeue [OPTIONS]", flags)) return 0;
  const auto options = config::with_defaults(
      config::read_slurm_variables(flags,
                                   "SQUEUE_ARRAY=array SQUEUE_FORMAT=format SQUEUE_FORMAT2=Format "
                                   "SQUEUE_LICENSES=licenses SQUEUE_NAMES=name SQUEUE_SORT=sort "
                                   "SQUEUE_STATES=states SQUEUE_USERS=user"),
      typed);
  auto format = format_in(typed);
  if (!format) format = format_in(options);
  if (!format) format = QueueFormat::from_letters("%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R");
  TaskFilter filter{options, "PD,R,CG", os::wall_now() - ended_job_age};

  const auto client = connect(client::Destination::from_environment());
  if (const auto& ids = filter.ids(); ids.size() == 1 && !filter.is_recent(*client, ids[0]))
    throw InputError("Invalid job id specified: " + config::slurm_id_text(ids[0]));
  if (!options.has("noheader")) print(format->header());
  const auto order = config::join(options.all("sort"), ",");
  std::vector<QueueLine> unsorted;
  filter.for_each_line(
      *client, {.with_reasons = format->needs_reasons(), .fold_arrays = !options.has("array")},
      [&](const QueueLine& line) {
        if (order.empty()) {
          print(format->text(line));
        } else {
          unsorted.push_back(line);
        }
      });
  sort_lines(unsorted, order);
  for (const auto& line : unsorted) print(format->text(line));
  return 0;
}

}  // namespace rota::cli
