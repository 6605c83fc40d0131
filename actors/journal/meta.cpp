#include "actors/journal/meta.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include "actors/journal/schema.hpp"
#include "transport/codec.hpp"

namespace rota::actors {

void MetaTable::fail_to_read(std::string_view key) const {
  database_.fail(fmt::format("its {} cannot be read", key));
}

std::optional<std::string> MetaTable::find(std::string_view key) {
  auto rows = database_.query("SELECT " CHECKED(META_COLUMNS) "FROM meta WHERE key = ?", key);
  if (!rows.next()) return std::nullopt;
  if (!rows.get<bool>(2)) fail_to_read(key);
  return std::string{rows.bytes(1)};
}

template <class T>
T MetaTable::value_or(std::string_view key, T otherwise) {
  const auto bytes = find(key);
  if (!bytes) return otherwise;
  if (auto value = transport::try_decode<T>(*bytes)) return *value;
  fail_to_read(key);
}

void MetaTable::set(std::string_view key, const std::string& bytes) {
  database_.run("INSERT OR REPLACE INTO meta VALUES(?1, ?2, checksum_of(?1, ?2))", key, bytes);
}

JobId MetaTable::next_job() { return value_or("next-job", JobId{1}); }

void MetaTable::set_next_job(JobId id) { set("next-job", transport::encode(id)); }

HighWater MetaTable::high_water() {
  return {.next_job = next_job(),
          .commits = value_or<std::uint64_t>("commits", 0),
          .epoch = value_or<std::uint64_t>("epoch", 0)};
}

void MetaTable::set_commits(std::uint64_t commits) { set("commits", transport::encode(commits)); }

void MetaTable::set_epoch(std::uint64_t epoch) { set("epoch", transport::encode(epoch)); }

std::uint64_t MetaTable::backup_epoch() { return value_or<std::uint64_t>(backup_epoch_key, 0); }

void MetaTable::set_backup_epoch(std::uint64_t epoch) {
  set(backup_epoch_key, transport::encode(epoch));
}

Totals MetaTable::totals() {
  const Totals totals{value_or("totals", Counts{}), value_or("borrowed", Counts{})};
  if (totals.in_portions.total() > 0) has_had_portions_ = true;
  return totals;
}

void MetaTable::set_totals(const Totals& totals) {
  set("totals", transport::encode(totals.all));
  if (totals.in_portions.total() > 0) has_had_portions_ = true;
  if (has_had_portions_) set("borrowed", transport::encode(totals.in_portions));
}

template <class Map>
Map MetaTable::readable_with(std::string_view prefix) {
  Map values;
  for (auto rows = database_.query("SELECT " CHECKED(META_COLUMNS) "FROM meta"); rows.next();) {
    const auto key = rows.bytes(0);
    if (!key.starts_with(prefix) || !rows.get<bool>(2)) continue;
    if (const auto value = transport::try_decode<typename Map::mapped_type>(rows.bytes(1)))
      values.emplace(key.substr(prefix.size()), *value);
  }
  return values;
}

std::map<std::string, Category> MetaTable::categories() {
  return readable_with<std::map<std::string, Category>>(category_prefix);
}

UseByGroup MetaTable::groups() { return readable_with<UseByGroup>(group_prefix); }

void MetaTable::set_group(const std::string& name, const GroupUse& use) {
  set(std::string{group_prefix} + name, transport::encode(use));
}

std::map<std::string, WorkerNote> MetaTable::worker_notes() {
  std::map<std::string, WorkerNote> notes;
  for (auto rows = database_.query("SELECT " CHECKED(META_COLUMNS) "FROM meta"); rows.next();) {
    const auto key = rows.bytes(0);
    if (!key.starts_with(worker_prefix)) continue;
    auto note = rows.get<bool>(2) ? transport::try_decode<WorkerNote>(rows.bytes(1)) : std::nullopt;
    if (!note) fail_to_read(key);
    notes.emplace(key.substr(worker_prefix.size()), std::move(*note));
  }
  return notes;
}

template <class T>
void MetaTable::set_or_erase(const std::string& key, const std::optional<T>& value) {
  if (value) {
    set(key, transport::encode(*value));
  } else {
    database_.run("DELETE FROM meta WHERE key = ?", key);
  }
}

std::map<JobId, JobCounts> MetaTable::first_due_commands(std::size_t most) {
  std::map<JobId, JobCounts> due;
  const std::string first{due_command_prefix};
  const auto past = first + '\xff';
  auto rows = database_.query(
      "SELECT " CHECKED(META_COLUMNS) "FROM meta WHERE key > ? AND key < ? ORDER BY key", first,
      past);
  while (due.size() < most && rows.next()) {
    const std::string id{rows.bytes(0).substr(first.size())};
    const auto tasks =
        rows.get<bool>(2) ? transport::try_decode<JobCounts>(rows.bytes(1)) : std::nullopt;
    if (tasks) due[JobId{std::strtoull(id.c_str(), nullptr, 10)}] = *tasks;
  }
  return due;
}

void MetaTable::set_due_command(JobId job, const std::optional<JobCounts>& tasks) {
  set_or_erase(fmt::format("{}{:020}", due_command_prefix, raw(job)), tasks);
}

void MetaTable::set_worker_note(const std::string& name, const std::optional<WorkerNote>& note) {
  set_or_erase(std::string{worker_prefix} + name, note);
}

std::optional<std::vector<Leftover>> MetaTable::leftovers() {
  return value_or<std::optional<std::vector<Leftover>>>("leftovers", std::nullopt);
}

void MetaTable::set_leftovers(const std::optional<std::vector<Leftover>>& leftovers) {
  set_or_erase("leftovers", leftovers);
}

void MetaTable::set_category(const std::string& name, const std::optional<Category>& category) {
  set_or_erase(std::string{category_prefix} + name, category);
}

}  // namespace rota::actors
