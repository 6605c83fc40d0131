#include "daemon/backup/journal_sources.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::daemon::backup {
namespace {

using namespace std::chrono_literals;

class SchedulersJournal : public JournalSource {
 public:
  SchedulersJournal(const SourceFolder& source, const client::Destination& destination,
                    const OnPiece& check_signals)
      : source_(source),
        client_(destination, client::Client::Waits::for_ever),
        check_signals_(check_signals) {}

  bool copy_to(const Path& file) override {
    const auto copy = os::open_file(file, O_WRONLY | O_CREAT | O_EXCL);
    ask({.step = BackUp::Step::begin, .file = file, .folder = source_.inode()});
    os::wait_until([&] {
      // One large sync at the end would hold up the instance's own syncs on the same disk.
      if (fdatasync(copy.get()) != 0) os::throw_system_error("cannot write " + file.string());
      return ask({.step = BackUp::Step::go_on});
    });
    return true;
  }

  void keep_output() override {
    check_signals_();
    if (os::awake_time() >= last_asked_ + 2s) ask({.step = BackUp::Step::go_on});
  }

  void finish() override {
    if (!ask({.step = BackUp::Step::end})) throw Disturbed{"its scheduler has not finished"};
  }

 private:
  /// Returns whether the journal has been copied.
  bool ask(BackUp request) {
    last_asked_ = os::awake_time();
    client_.send(std::move(request));
    const auto progress = await_reply();
    if (progress.phase == BackupProgress::Phase::failed) throw Error(progress.problem);
    if (progress.phase == BackupProgress::Phase::unknown)
      throw Disturbed{"its scheduler has restarted, or has needed room on a full disk"};
    return progress.phase == BackupProgress::Phase::copied;
  }

  BackupProgress await_reply() {
    while (os::awake_time() < last_asked_ + 30s) {
      check_signals_();
      try {
        if (auto reply = client_.wait({}, 100ms)) return std::get<BackupProgress>(*reply);
      } catch (const Error& error) {
        // A child that has just ended or been renamed is refused by its parent.
        throw Disturbed{error.what()};
      }
      if (!source_.folder().is_running()) throw Disturbed{"its scheduler has ended"};
    }
    throw Disturbed{"its scheduler does not answer, or one above it is not running"};
  }

  const SourceFolder& source_;
  client::Client client_;
  const OnPiece& check_signals_;
  Duration last_asked_{};
};

class JournalAtRest : public JournalSource {
 public:
  JournalAtRest(const SourceFolder& source, const OnPiece& check_signals)
      : source_(source), check_signals_(check_signals), fingerprint_(source.fingerprint()) {}

  bool copy_to(const Path& file) override {
    const auto journal = source_.folder().journal();
    const bool has_journal = copy_whole_file(journal, file, check_signals_);
    if (has_journal)
      copy_whole_file(journal.string() + "-wal", file.string() + "-wal", check_signals_);
    // A torn copy must not be opened, because it would pass for a damaged journal.
    throw_if_changed();
    return has_journal;
  }
  void keep_output() override { check_signals_(); }
  void finish() override { throw_if_changed(); }

 private:
  void throw_if_changed() const {
    if (source_.folder().is_running() || source_.fingerprint() != fingerprint_)
      throw Disturbed{"its scheduler has started, or its journal has changed"};
  }

  const SourceFolder& source_;
  const OnPiece& check_signals_;
  std::string fingerprint_;
};

}  // namespace

std::unique_ptr<JournalSource> from_scheduler(const SourceFolder& source,
                                              const client::Destination& destination,
                                              const OnPiece& check_signals) {
  return std::make_unique<SchedulersJournal>(source, destination, check_signals);
}

std::unique_ptr<JournalSource> from_files(const SourceFolder& source,
                                          const OnPiece& check_signals) {
  return std::make_unique<JournalAtRest>(source, check_signals);
}

}  // namespace rota::daemon::backup
