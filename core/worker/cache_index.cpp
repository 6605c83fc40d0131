#include "core/worker/cache_index.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

constexpr std::size_t most_announced_inputs = 100'000;
constexpr std::size_t most_keys_of_a_file = 16;

}  // namespace

const CacheIndex::File* CacheIndex::find(const std::string& digest) const {
  const auto found = by_digest_.find(digest);
  return found == by_digest_.end() ? nullptr : found->second.get();
}

std::shared_ptr<CacheIndex::File> CacheIndex::use(const std::string& digest, std::int64_t bytes) {
  auto& file = by_digest_[digest];
  if (file) {
    by_last_use_.splice(by_last_use_.end(), by_last_use_, file->place);
  } else {
    file = std::make_shared<File>(File{.digest = digest, .bytes = bytes});
    file->place = by_last_use_.insert(by_last_use_.end(), file);
    bytes_ += bytes;
  }
  return file;
}

void CacheIndex::remove(File& file) {
  ROTA_ASSERT(file.state != File::State::removed);
  file.state = File::State::removed;
  while (!file.keys.empty()) retract(file.keys.back());
  bytes_ -= file.bytes;
  by_digest_.erase(find_existing(by_digest_, file.digest));
  const auto place = file.place;
  by_last_use_.erase(place);
}

void CacheIndex::announce(InputKey key, File& file, std::int64_t input_bytes) {
  if (file.state != File::State::whole || std::ranges::count(file.keys, key) > 0) return;
  retract(key);  // The input may have had other content before.
  if (file.keys.size() == most_keys_of_a_file) retract(file.keys.front());
  if (by_key_.size() == most_announced_inputs) return;
  file.keys.push_back(key);
  by_key_[key] = &file;
  news_.inputs[key] = input_bytes;
}

void CacheIndex::retract(InputKey key) {
  const auto node = by_key_.extract(key);
  if (!node) return;
  std::erase(node.mapped()->keys, key);
  news_.inputs[key] = 0;
}

std::optional<CacheNews> CacheIndex::take_news() {
  if (news_.bytes == bytes_ && news_.inputs.empty()) return std::nullopt;
  news_.bytes = bytes_;
  return std::exchange(news_, {.bytes = bytes_});
}

void CacheIndex::check_invariants() const {
  std::int64_t bytes = 0;
  std::size_t keys = 0;
  for (const auto& file : by_last_use_) {
    ROTA_ASSERT(file->state != File::State::removed);
    ROTA_ASSERT(*file->place == file && existing(by_digest_, file->digest) == file);
    ROTA_ASSERT(file->keys.empty() || file->state == File::State::whole);
    ROTA_ASSERT(file->keys.size() <= most_keys_of_a_file);
    for (const auto key : file->keys) ROTA_ASSERT(existing(by_key_, key) == file.get());
    bytes += file->bytes;
    keys += file->keys.size();
  }
  ROTA_ASSERT(by_digest_.size() == by_last_use_.size());
  ROTA_ASSERT(bytes == bytes_);
  ROTA_ASSERT(keys == by_key_.size() && keys <= most_announced_inputs);
}

}  // namespace rota::worker
