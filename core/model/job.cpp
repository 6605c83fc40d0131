#include "core/model/job.hpp"

#include <algorithm>
#include <cctype>

namespace rota::inline model {

Words join_words(const std::vector<std::string>& words) {
  Words joined;
  for (const auto& word : words) joined.append(word).push_back('\0');
  return joined;
}

std::vector<std::string_view> split_words(std::string_view words) {
  constexpr std::size_t usual_word_bytes = 24;
  std::vector<std::string_view> result;
  result.reserve(words.size() / usual_word_bytes + 1);
  for (auto end = words.find('\0'); end != std::string_view::npos; end = words.find('\0')) {
    result.push_back(words.substr(0, end));
    words.remove_prefix(end + 1);
  }
  return result;
}

void Indices::append(std::uint32_t first, std::uint32_t step, std::uint32_t count) {
  if (is_array() && runs.back().step == step && runs.back().last() + step == first) {
    runs.back().count += count;
  } else {
    runs.push_back({first, step, count, is_array() ? tasks() : 0});
  }
}

bool Indices::is_valid() const {
  std::uint64_t position = 0;
  std::uint64_t least = 0;
  for (const auto& run : runs) {
    if (run.step == 0 || run.count == 0 || run.position != position || run.first < least)
      return false;
    position += run.count;
    least = run.first + std::uint64_t{run.count - 1} * run.step + 1;
  }
  return position <= max_tasks_per_job && least <= std::uint64_t{1} << 32U;
}

std::optional<std::uint32_t> Indices::index_at(Position position) const {
  if (!is_array()) return std::nullopt;
  const auto& run = *std::prev(std::ranges::upper_bound(runs, position, {}, &Run::position));
  return run.first + (position - run.position) * run.step;
}

std::optional<Position> Indices::position_of(std::uint32_t index) const {
  const auto next = std::ranges::upper_bound(runs, index, {}, &Run::first);
  if (next == runs.begin()) return std::nullopt;
  const auto& run = *std::prev(next);
  if (index > run.last() || (index - run.first) % run.step != 0) return std::nullopt;
  return run.position + (index - run.first) / run.step;
}

std::string Indices::text() const {
  std::string result;
  for (const auto& run : runs) {
    if (!result.empty()) result += ',';
    result += std::to_string(run.first);
    if (run.count > 1) result.append("-").append(std::to_string(run.last()));
    if (run.count > 1 && run.step > 1) result.append(":").append(std::to_string(run.step));
  }
  return result;
}

std::string JobRef::text() const {
  auto result = std::to_string(raw(job));
  if (index) result.append("_").append(std::to_string(*index));
  return result;
}

void Table::add_row(const Table& from, Position position) {
  from.cells.for_each(position * width(), width(),
                      [this](std::string_view cell) { cells.push_back(cell); });
}

Table Table::row(Position position) const {
  Table one{.columns = columns};
  one.add_row(*this, position);
  return one;
}

std::string Table::item(Position position) const {
  std::string result;
  cells.for_each(position * width(), width(),
                 [&](std::string_view cell) { result.append(cell).push_back(','); });
  result.pop_back();
  return result;
}

Request JobOptions::request_of_task(Position position) const {
  const auto* amendment = amendments ? amendments->find(position) : nullptr;
  return amendment != nullptr ? amendment->changes.applied_to(request) : request;
}

JobOptions with_changes(JobOptions options, const TaskChanges& changes) {
  options.request = changes.applied_to(std::move(options.request));
  TaskChanges variables{.env = std::move(options.process.env)};
  variables.add(changes);
  options.process.env = std::move(variables.env);
  return options;
}

Shared<JobOptions> options_of_task(const Shared<JobOptions>& options, Position position) {
  if (!options->amendments) return options;
  const auto* amendment = options->amendments->find(position);
  auto own = amendment != nullptr ? with_changes(*options, amendment->changes) : *options;
  own.amendments = nullptr;
  return share(std::move(own));
}

std::string usual_category(const std::string& name, const Words& command) {
  static constexpr std::array<std::string_view, 13> interpreters{
      "Rscript", "bash",   "dash", "env", "java", "julia", "node",
      "perl",    "python", "ruby", "sh",  "tcsh", "zsh"};
  constexpr std::size_t longest_script = 200;
  const auto without_version =
      std::string_view{name}.substr(0, name.find_last_not_of("0123456789.") + 1);
  if (std::ranges::count(interpreters, without_version) == 0) return name;
  const auto words = split_words(command);
  for (std::size_t nth = 1; nth < words.size(); ++nth) {
    if (!words[nth].starts_with('-'))
      return name + " " + std::string{words[nth].substr(0, longest_script)};
  }
  return name;
}

JobFacts facts_of(const std::string& name, const Words& command, const JobOptions& options) {
  const bool has_category = options.size && !options.size->category.empty();
  return {.name = name,
          .category = has_category ? options.size->category : usual_category(name, command),
          .group = options.group,
          .preemptible = options.preemptible,
          .first_node_leads = options.slurm != nullptr};
}

bool Nesting::is_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  return !name.empty() && name.size() <= longest &&
         std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
         std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
         });
}

}  // namespace rota::inline model
