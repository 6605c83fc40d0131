#include "tests/faults/disk_log.hpp"

#include <algorithm>
#include <map>

namespace rota::test::faults {
namespace {

class DiskChecker {
 public:
  explicit DiskChecker(const DiskLog& log) : log_(log) {}

  std::set<std::string> run() {
    for (const auto& event : log_.events) apply(event);
    return std::move(broken_);
  }

 private:
  struct Sandbox {
    std::set<std::string> files;
    bool is_copying = true;
    std::int64_t bytes = 0;
    std::int64_t granted_bytes = 0;
    std::int64_t will_write_bytes = 0;
  };

  void expect(bool holds, const char* otherwise) {
    if (!holds) broken_.insert(otherwise);
  }

  void apply(const DiskEvent& event) {
    using Kind = DiskEvent::Kind;
    switch (event.kind) {
      case Kind::reserved:
      case Kind::bypassed: on_reserved(event); break;
      case Kind::handed_back:
        expect(!sandboxes_.empty(), "a task was handed back, though no other held any room");
        break;
      case Kind::stored:
        expect(cache_.emplace(event.file, event.bytes).second, "a file was fetched twice");
        break;
      case Kind::copied: sandboxes_.at(event.sandbox).is_copying = false; break;
      case Kind::vacated: {
        auto& sandbox = sandboxes_.at(event.sandbox);
        sandbox.bytes = event.bytes;
        sandbox.granted_bytes = sandbox.will_write_bytes = 0;
        break;
      }
      case Kind::removed: sandboxes_.erase(event.sandbox); break;
      case Kind::evicted:
        check_eviction(event.file);
        erase(event.file);
        break;
      case Kind::discarded: erase(event.file); break;
      case Kind::settled: check_settled(event); break;
    }
  }

  void on_reserved(const DiskEvent& event) {
    const bool must_fit = !sandboxes_.empty() && !event.has_other_ranks && event.bytes > 0;
    expect(!must_fit || sum(&Sandbox::bytes) + event.bytes <= room(),
           "a sandbox got room that the disk does not have");
    sandboxes_[event.sandbox] = {
        .files = event.files,
        .bytes = event.bytes,
        .granted_bytes = event.granted_bytes,
        .will_write_bytes = event.known_bytes > 0 ? event.known_bytes : event.bytes};
    ++reservations_;
    for (const auto& file : event.files) last_use_[file] = reservations_;
  }

  void check_eviction(const std::string& file) {
    expect(!is_awaited(file), "a file was evicted before a task had copied it");
    if (is_used(file)) {
      // The task has its own copy by now. Even so, the file may go only as the last resort.
      expect(are_sandboxes_crowded() && !has_unused_file(),
             "a running task's file was evicted without need");
      return;
    }
    expect(is_over_budget(), "a file was evicted from a cache within its budget");
    for (const auto& [other, bytes] : cache_) {
      expect(is_used(other) || last_use_.at(other) >= last_use_.at(file),
             "a file was evicted before one that was used longer ago");
    }
  }

  void check_settled(const DiskEvent& event) {
    expect(!is_over_budget() || !has_unused_file(), "the cache is over its budget");
    for (const auto& [file, bytes] : cache_)
      expect(!are_sandboxes_crowded() || is_awaited(file), "the cache crowds the sandboxes");
    expect(event.bytes == cache_bytes(), "the scheduler is told the wrong size");
    for (const auto& file : event.files)
      expect(cache_.contains(file), "the scheduler counts on a file that has gone");
  }

  void erase(const std::string& file) {
    cache_.erase(file);
    for (auto& [id, sandbox] : sandboxes_) sandbox.files.erase(file);
  }

  std::int64_t sum(std::int64_t Sandbox::*amount) const {
    std::int64_t total = 0;
    for (const auto& [id, sandbox] : sandboxes_) total += sandbox.*amount;
    return total;
  }
  std::int64_t cache_bytes() const {
    std::int64_t total = 0;
    for (const auto& [file, bytes] : cache_) total += bytes;
    return total;
  }
  /// Returns how much the cache and the sandboxes may take together.
  std::int64_t room() const {
    return std::min(log_.declared_bytes * 7 / 8, log_.real_bytes - sum(&Sandbox::will_write_bytes));
  }
  bool are_sandboxes_crowded() const { return cache_bytes() + sum(&Sandbox::bytes) > room(); }
  bool is_over_budget() const {
    return are_sandboxes_crowded() || cache_bytes() * 2 > log_.declared_bytes ||
           cache_bytes() + sum(&Sandbox::bytes) + sum(&Sandbox::granted_bytes) >
               log_.declared_bytes;
  }
  bool is_used(const std::string& file) const {
    return std::ranges::any_of(
        sandboxes_, [&](const auto& entry) { return entry.second.files.contains(file); });
  }
  bool is_awaited(const std::string& file) const {
    return std::ranges::any_of(sandboxes_, [&](const auto& entry) {
      return entry.second.is_copying && entry.second.files.contains(file);
    });
  }
  bool has_unused_file() const {
    return std::ranges::any_of(cache_, [&](const auto& entry) { return !is_used(entry.first); });
  }

  const DiskLog& log_;
  std::map<std::string, std::int64_t> cache_;
  std::map<std::uint64_t, Sandbox> sandboxes_;
  std::map<std::string, std::size_t> last_use_;
  std::size_t reservations_ = 0;
  std::set<std::string> broken_;
};

}  // namespace

std::set<std::string> broken_disk_rules(const DiskLog& log) { return DiskChecker{log}.run(); }

}  // namespace rota::test::faults
