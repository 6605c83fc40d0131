#include "tests/support/cases.hpp"

#include <fmt/format.h>

#include <numeric>
#include <sstream>

#include "tests/support/dice.hpp"

namespace rota::test {
namespace {

constexpr std::int64_t one_mb = std::int64_t{1} << 20U;
constexpr std::int64_t one_gb = 1024 * one_mb;
constexpr std::int64_t hour = 3600;

std::string name_of_worker(std::size_t nth) { return "n" + std::to_string(nth); }

double units(const checker::Amounts& amounts, const char* name) {
  return amounts.contains(name) ? static_cast<double>(amounts.at(name)) / 1000 : 0;
}

std::vector<std::string> fields_of(const std::string& text, char separator) {
  std::vector<std::string> fields;
  std::istringstream stream{text};
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

std::vector<std::size_t> shuffled(Dice& dice, std::size_t count) {
  std::vector<std::size_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  for (auto last = std::ssize(all) - 1; last > 0; --last)
    std::iter_swap(all.begin() + last, all.begin() + dice.from(0, last));
  return all;
}

PlacementCase racks_of_equal_workers(std::size_t workers) {
  PlacementCase racks;
  for (std::size_t nth = 0; nth < workers; ++nth)
    racks.add_worker({{"cpus", 32'000}, {"mem", 128 * one_gb}},
                     {{"rack", fmt::format("r{}", nth / 20)}});
  return racks;
}

}  // namespace

void PlacementCase::add_worker(const checker::Amounts& capacity, const checker::Labels& labels) {
  const auto name = name_of_worker(run.workers.size());
  cluster += fmt::format("[[worker]]\nname = '{}'\ncpus = {}\ngpus = {}\nmem = '{}B'\n", name,
                         units(capacity, "cpus"), units(capacity, "gpus"), capacity.at("mem"));
  for (const auto& [key, value] : labels) cluster += fmt::format("labels.{} = '{}'\n", key, value);
  run.workers.push_back({capacity, labels});
  run.workers.back().labels["name"] = name;
}

void PlacementCase::add_job(const checker::Task& task, std::size_t count) {
  jobs +=
      fmt::format(R"({{"cpus": {}, "gpus": {}, "mem": "{}B", "submit": "{}s", "runtime": "{}s")",
                  units(task.each, "cpus"), units(task.each, "gpus"), task.each.at("mem"),
                  task.submit, task.runtime);
  if (count > 1) jobs += fmt::format(R"(, "array": "1-{}")", count);
  if (task.limit != checker::not_yet) jobs += fmt::format(R"(, "time": "{}s")", task.limit);
  // No case has two options of one kind, so each list has a single item.
  for (const auto& [label, values, negated] : task.place.require)
    jobs += fmt::format(R"(, "require": ["{}{}={}"])", label, negated ? "!" : "",
                        fmt::join(values, "|"));
  for (const auto& tag : task.place.tags) jobs += fmt::format(R"(, "tag": ["{}"])", tag);
  for (const auto& [tag, label] : task.place.apart)
    jobs += fmt::format(R"(, "apart": ["{}@{}"])", tag, label);
  jobs += "}\n";
  first_tasks.push_back(run.tasks.size());
  run.tasks.insert(run.tasks.end(), count, task);
}

std::string PlacementCase::write_to(const Scratch& folder) const {
  folder.write("cluster.toml", cluster);
  folder.write("jobs.jsonl", jobs);
  return "jobs.jsonl --cluster cluster.toml";
}

void PlacementCase::read_schedule(const std::string& csv) {
  const auto rows = fields_of(csv, '\n');
  for (auto row = rows.begin() + 1; row != rows.end(); ++row) {
    const auto cells = fields_of(*row, ',');
    const auto id = fields_of(cells.at(0), '_');
    auto& task = run.tasks.at(first_tasks.at(std::stoul(id[0]) - 1) +
                              (id.size() > 1 ? std::stoul(id[1]) - 1 : 0));
    if (cells.at(2).empty()) continue;
    task.start = std::stol(cells[2]);
    if (!cells.at(3).empty()) task.end = std::stol(cells[3]);
    auto& gpus = task.gpus_by_worker[std::stoul(cells.at(4).substr(1))];
    for (const auto& gpu : fields_of(cells.at(5), '+')) gpus.push_back(std::stoul(gpu));
  }
}

PlacementCase gpu_pilot() {
  PlacementCase pilot;
  pilot.add_worker({{"cpus", 10'000}, {"gpus", 8000}, {"mem", 40 * one_gb}});
  const auto add = [&](std::int64_t gigabytes, std::int64_t submit) {
    pilot.add_job({.submit = submit,
                   .each = {{"cpus", 1000}, {"gpus", 1000}, {"mem", gigabytes * one_gb}},
                   .runtime = 600,
                   .limit = 600});
  };
  add(25, 0);
  add(12, 0);
  for (int nth = 0; nth < 16; ++nth) add(4, 0);
  for (std::int64_t submit = 60; submit < 6 * hour; submit += 60) add(4, submit);
  return pilot;
}

PlacementCase tight_fit(unsigned seed, std::size_t workers, std::size_t choices) {
  Dice dice{seed};
  PlacementCase tight;
  for (std::size_t nth = 0; nth < workers; ++nth)
    tight.add_worker({{"cpus", 4000}, {"mem", 16 * one_gb}});
  for (const auto slot : shuffled(dice, 4 * workers)) {
    std::set names{name_of_worker(slot / 4)};
    for (auto more = choices - 1; more > 0; --more)
      names.insert(name_of_worker(
          static_cast<std::size_t>(dice.from(0, std::ssize(tight.run.workers) - 1))));
    tight.add_job({.each = {{"cpus", 1000}, {"mem", one_gb}},
                   .runtime = hour,
                   .place = {.require = {{.label = "name", .values = names}}}});
  }
  return tight;
}

PlacementCase shunning_groups(unsigned seed, std::size_t workers) {
  Dice dice{seed};
  auto racks = racks_of_equal_workers(workers);
  for (const auto worker : shuffled(dice, workers))
    racks.add_job({.each = {{"cpus", 1000}, {"mem", 4 * one_gb}},
                   .runtime = hour,
                   .place = {.require = {{.label = "name",
                                          .values = {name_of_worker(worker)},
                                          .negated = true}}}},
                  19);
  return racks;
}

PlacementCase small_groups(unsigned seed, std::size_t workers) {
  Dice dice{seed};
  auto racks = racks_of_equal_workers(workers);
  const auto groups = workers * 19 / 5;
  for (const auto nth : shuffled(dice, groups)) {
    const auto bytes = one_gb + static_cast<std::int64_t>(nth * 7 * one_gb / groups);
    racks.add_job({.each = {{"cpus", dice.from(500, 2000)}, {"mem", bytes}}, .runtime = hour}, 5);
  }
  return racks;
}

void add_loners(PlacementCase& to, std::size_t count) {
  for (; count > 0; --count)
    to.add_job({.each = {{"cpus", 1000}, {"mem", one_gb}},
                .runtime = hour,
                .place = {.tags = {"app=loner"}, .apart = {{"app=loner", "name"}}}});
}

}  // namespace rota::test
