#include "daemon/salvage/damaged_journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "actors/journal/schema.hpp"
#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota::daemon {
namespace {

constexpr std::int64_t fine_resolution = 4096;

/// Reads the rows whose keys lie from `first` up to `past`, and returns whether no page was broken.
///
/// `read` goes through the rows from the key `next` on, and advances `next`. After a broken page,
/// it is called again with one later key after another. Each step is the length of the gap so far
/// divided by `resolution`, so a table that is wholly gone takes little time.
bool scan_keys(std::int64_t first, std::int64_t past, std::int64_t resolution,
               const std::function<void(std::int64_t& next)>& read) {
  bool is_whole = true;
  for (auto next = first, gap_start = first; next < past;) {
    const auto tried = next;
    try {
      read(next);
      break;
    } catch (const actors::Damage&) {
      is_whole = false;
      if (next != tried) gap_start = next;
      next += 1 + (next - gap_start) / resolution;
    }
  }
  return is_whole;
}

void overwrite_at(const Path& file, off_t offset, std::string_view bytes) {
  if (pwrite(os::open_file(file, O_WRONLY).get(), bytes.data(), bytes.size(), offset) !=
      std::ssize(bytes))
    os::throw_system_error("cannot write " + file.string());
}

/// Lets SQLite open a file that has lost its end. SQLite refuses a file that is shorter than its
/// header says, or that ends before the root page of a table.
void allow_for_a_lost_end(const Path& file) {
  constexpr off_t page_count_offset = 28;
  constexpr std::uintmax_t past_the_roots = std::uintmax_t{256} << 10U;
  overwrite_at(file, page_count_offset, std::string(4, '\0'));
  resize_file(file, std::max(file_size(file), past_the_roots));
}

/// Replaces the first page, which lists the tables, by that of a new journal. That works because
/// each table has its root on the same page in every journal.
void replace_first_page(const Path& file) {
  constexpr std::size_t page_bytes = 4096;
  const Path fresh = file.string() + ".fresh";
  actors::Store{fresh}.commit();
  overwrite_at(file, 0, os::try_read_file(fresh).value_or("").substr(0, page_bytes));
}

}  // namespace

DamagedJournal::DamagedJournal(const Path& file, Path scratch) : scratch_(std::move(scratch)) {
  create_directories(scratch_);
  const auto copy = scratch_ / file.filename();
  for (const std::string suffix : {"", "-wal"}) {
    const Path original = file.string() + suffix;
    if (!exists(original)) continue;
    copy_file(original, copy.string() + suffix);
    permissions(Path{copy.string() + suffix}, std::filesystem::perms::owner_write,
                std::filesystem::perm_options::add);
  }
  os::open_file(copy, O_WRONLY | O_CREAT);
  try {
    open(copy);
  } catch (const actors::Damage&) {
    store_.reset();
    replace_first_page(copy);
    open(copy);
  }
}

void DamagedJournal::open(const Path& copy) {
  allow_for_a_lost_end(copy);
  store_.emplace(copy);
  store_->database().commit();
  store_->pass_over_broken_blobs();
}

DamagedJournal::~DamagedJournal() {
  store_.reset();
  os::remove_tree(scratch_);
}

std::optional<actors::HighWater> DamagedJournal::high_water() {
  try {
    const auto reached = store_->high_water();
    return reached.epoch > 0 ? std::optional{reached} : std::nullopt;
  } catch (const actors::Damage&) {
    return std::nullopt;
  }
}

void DamagedJournal::for_each_job(JobId past,
                                  const std::function<void(actors::Store::JobRow)>& found,
                                  const std::function<void(JobId, JobId)>& lost) {
  const auto as_id = [](std::int64_t key) { return JobId{static_cast<std::uint64_t>(key)}; };
  std::int64_t first_lost = 0;  // This is 0 unless a range of unreadable jobs has begun.
  const auto end_lost_range = [&](JobId before) {
    if (first_lost > 0) lost(as_id(std::exchange(first_lost, 0)), JobId{raw(before) - 1});
  };
  scan_keys(1, static_cast<std::int64_t>(raw(past)), fine_resolution, [&](std::int64_t& next) {
    while (as_id(next) < past) {
      std::optional<actors::Store::JobRow> job;
      try {
        job = store_->next_job(as_id(next), false);
        // The damaged byte may be in the id itself. The jobs up to that id would then be skipped.
        if (job && job->damaged && job->environment == 0 && job->id != as_id(next))
          store_->database().fail("a job's id is in doubt");
      } catch (const actors::Damage&) {
        if (first_lost == 0) first_lost = next;
        throw;
      }
      end_lost_range(as_id(next));
      if (!job) return;
      next = static_cast<std::int64_t>(raw(job->id)) + 1;
      found(std::move(*job));
    }
  });
  end_lost_range(past);
}

std::vector<actors::Store::End> DamagedJournal::ends(JobId job, Position tasks) {
  std::vector<actors::Store::End> ends;
  scan_keys(0, tasks, fine_resolution, [&](std::int64_t& next) {
    auto rows = store_->database().query(
        "SELECT " CHECKED(END_COLUMNS) "FROM ends WHERE job = ? AND first >= ? ORDER BY first", job,
        next);
    while (rows.next()) {
      const TaskSet::Range range{.begin = rows.get<Position>(1), .end = rows.get<Position>(2)};
      const auto state = rows.get<State>(3);
      const bool has_right_checksum = rows.get<bool>(6);
      if (!has_right_checksum || range.begin < next || range.end <= range.begin ||
          range.end > tasks || !has_ended(state) || state > all_states.back())
        continue;
      ends.push_back({.tasks = range,
                      .state = state,
                      .reason = rows.get<Reason>(4),
                      .time = rows.get<WallTime>(5)});
      next = range.end;
    }
  });
  return ends;
}

DamagedJournal::Attempts DamagedJournal::attempts(JobId job, Position tasks) {
  Attempts attempts;
  const bool pages_are_whole = scan_keys(0, tasks, fine_resolution, [&](std::int64_t& next) {
    auto rows = store_->database().query(
        "SELECT " CHECKED(ATTEMPT_COLUMNS) "FROM attempts WHERE job = ? AND position >= ? "
        "ORDER BY position, number", job, next);
    while (rows.next()) {
      const auto position = rows.get<Position>(1);
      const bool has_right_checksum = rows.get<bool>(7);
      auto row =
          has_right_checksum ? transport::try_decode<AttemptRow>(rows.bytes(6)) : std::nullopt;
      if (!row || position >= tasks) {
        attempts.is_whole = false;
        continue;
      }
      const History history{.attempts = row->number,
                            .failures = rows.get<std::uint32_t>(4),
                            .losses = rows.get<std::uint32_t>(5)};
      attempts.rows.push_back(
          {.task = {job, position}, .row = std::move(*row), .history = history});
      next = position;
    }
  });
  // A task's attempts may lie on both sides of a page's end, and are then read twice.
  const auto key = [](const record::AttemptChanged& one) {
    return std::pair{one.task.position, one.row.number};
  };
  std::ranges::sort(attempts.rows, {}, key);
  attempts.rows.erase(std::ranges::unique(attempts.rows, {}, key).begin(), attempts.rows.end());
  attempts.is_whole = attempts.is_whole && pages_are_whole;
  return attempts;
}

DamagedJournal::Chunks DamagedJournal::chunks(const AttemptRow& attempt) {
  constexpr std::int64_t much_output = std::int64_t{1} << 20U;
  // Most attempts print little, and for those a quick search past a broken page is enough.
  constexpr std::int64_t coarse_resolution = 16;
  // No chunk is empty, so the number of bytes is a bound on the number of chunks.
  const auto printed =
      attempt.result
          ? static_cast<std::int64_t>(attempt.result->printed[0] + attempt.result->printed[1])
          : much_output;
  Chunks chunks;
  const auto read = [&](std::int64_t& next) {
    auto rows = store_->database().query(
        "SELECT " CHECKED(CHUNK_COLUMNS) "FROM chunks WHERE attempt = ? AND serial >= ? "
        "ORDER BY serial", attempt.id, next);
    while (rows.next()) {
      const auto serial = rows.get<std::int64_t>(1);
      const bool has_right_checksum = rows.get<bool>(9);
      if (!has_right_checksum || serial != next) chunks.is_whole = false;
      if (!has_right_checksum || serial < next) continue;
      chunks.rows.push_back(
          {.rank = rows.get<std::uint32_t>(2),
           .sequence = rows.get<std::uint64_t>(3),
           .stream = rows.get<int>(4) == 0 ? Stream::out : Stream::err,
           .extent = {rows.get<std::int64_t>(5), rows.get<std::int64_t>(6),
                      rows.get<std::int64_t>(7)},
           .checksum = rows.is_null(8) ? std::nullopt : std::optional{rows.get<std::int32_t>(8)}});
      next = serial + 1;
    }
  };
  if (scan_keys(1, printed + 2, printed > much_output ? fine_resolution : coarse_resolution, read))
    return chunks;
  // The broken page may hold only the chunks of the next attempt.
  std::int64_t found = 0;
  for (const auto& chunk : chunks.rows) found += chunk.extent.length;
  chunks.is_whole = chunks.is_whole && found >= printed;
  return chunks;
}

bool DamagedJournal::copy_side_tables(actors::Store& to) {
  bool is_whole = true;
  try {
    for (auto rows = store_->database().query("SELECT " CHECKED(META_COLUMNS) "FROM meta");
         rows.next();) {
      const auto key = rows.bytes(0);
      if (!key.starts_with(actors::MetaTable::worker_prefix) &&
          key != actors::MetaTable::backup_epoch_key &&
          !key.starts_with(actors::MetaTable::group_prefix) &&
          !key.starts_with(actors::Store::category_prefix))
        continue;
      const bool has_right_checksum = rows.get<bool>(2);
      is_whole = is_whole && has_right_checksum;
      if (has_right_checksum) to.set_meta(key, std::string{rows.bytes(1)});
    }
  } catch (const actors::Damage&) {
    is_whole = false;
  }
  const auto copy_outbox = [&](std::int64_t& next) {
    auto rows = store_->database().query(
        "SELECT " CHECKED(OUTBOX_COLUMNS) "FROM outbox WHERE place >= ? ORDER BY place", next);
    while (rows.next()) {
      const bool has_right_checksum = rows.get<bool>(2);
      is_whole = is_whole && has_right_checksum;
      if (!has_right_checksum) continue;
      const auto place = rows.get<std::int64_t>(0);
      to.database().run("INSERT OR REPLACE INTO outbox VALUES(?1, ?2, checksum_of(?1, ?2))", place,
                        rows.bytes(1));
      next = place + 1;
    }
  };
  return scan_keys(1, INT32_MAX, fine_resolution, copy_outbox) && is_whole;
}

}  // namespace rota::daemon
