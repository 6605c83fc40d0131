#include "actors/journal/blobs.hpp"

#include <algorithm>

#include "transport/codec.hpp"
#include "transport/digester.hpp"

namespace rota::actors {

std::int64_t Blobs::store(const std::string& bytes) {
  const auto hash = transport::Digester::of(bytes);
  if (auto rows = database_.query("SELECT id, data FROM blobs WHERE hash = ?", hash); rows.next()) {
    const auto id = rows.get<std::int64_t>(0);
    // A new job must not inherit the damage of an old one with the same options or environment.
    if (rows.bytes(1) != bytes) database_.run("UPDATE blobs SET data = ? WHERE id = ?", bytes, id);
    mark(id);
    return id;
  }
  database_.run("INSERT INTO blobs(hash, data) VALUES(?, ?)", hash, bytes);
  mark(database_.last_row_id());
  return database_.last_row_id();
}

void Blobs::clear_marks() {
  constexpr std::int64_t most_ids = std::int64_t{1} << 30U;
  auto rows = database_.query("SELECT max(id) FROM blobs");
  const auto last = rows.next() ? rows.get<std::int64_t>(0) : 0;
  is_marked_.assign(static_cast<std::size_t>(std::clamp<std::int64_t>(last, 0, most_ids)) + 1,
                    false);
}

bool Blobs::delete_unmarked(std::int64_t& from, std::int64_t count) {
  std::vector<std::int64_t> ids;
  for (auto rows =
           database_.query("SELECT id FROM blobs WHERE id >= ? AND id < ? ORDER BY id LIMIT ?",
                           from, std::ssize(is_marked_), count);
       rows.next();)
    ids.push_back(rows.get<std::int64_t>(0));
  for (const auto id : ids) {
    from = id + 1;
    if (is_marked_.at(static_cast<std::size_t>(id))) continue;
    database_.run("DELETE FROM blobs WHERE id = ?", id);
    cache_.erase(id);
  }
  return std::ssize(ids) == count;
}

template <class T>
Shared<T> Blobs::read(std::int64_t id) {
  constexpr std::size_t kept_alive = 16;
  if (id == 0) return nullptr;
  if (cache_.size() > prune_at_) {
    std::erase_if(cache_, [](const auto& entry) { return entry.second.value.expired(); });
    prune_at_ = 2 * cache_.size() + kept_alive;
  }
  auto& cached = cache_[id];
  if (const auto alive = cached.value.lock())
    return *cached.type == typeid(T) ? std::static_pointer_cast<const T>(alive) : nullptr;
  std::optional<T> decoded;
  try {
    auto rows = database_.query("SELECT data, hash FROM blobs WHERE id = ?", id);
    // The hash also finds damage that would still decode, and so would run something else.
    if (rows.next() && transport::Digester::of(rows.bytes(0)) == rows.bytes(1))
      decoded = transport::try_decode<T>(rows.bytes(0));
  } catch (const Damage&) {
    if (!passes_over_broken_pages_) throw;
  }
  if (!decoded) return nullptr;
  auto value = share(std::move(*decoded));
  cached = {&typeid(T), value};
  recent_.push_back(value);
  if (recent_.size() > kept_alive) recent_.pop_front();
  return value;
}

template Shared<JobOptions> Blobs::read(std::int64_t id);
template Shared<Words> Blobs::read(std::int64_t id);
template Shared<Table> Blobs::read(std::int64_t id);
template Shared<PayloadList> Blobs::read(std::int64_t id);

}  // namespace rota::actors
