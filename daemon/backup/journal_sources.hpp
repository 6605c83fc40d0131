// The two ways to get a copy of an instance's journal: from its scheduler, or from its files.
#pragma once

#include "client/client.hpp"
#include "daemon/backup/file_copy.hpp"
#include "daemon/backup/source_folder.hpp"

namespace rota::daemon::backup {

/// Means that the instance has changed under a copy, which must therefore begin again.
class Disturbed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Gives one copy of a journal, and vouches for the output that is copied after it. Each function
/// throws `Disturbed` if it cannot.
class JournalSource {
 public:
  JournalSource() = default;
  JournalSource(const JournalSource&) = delete;
  JournalSource& operator=(const JournalSource&) = delete;
  virtual ~JournalSource() = default;

  /// Returns false if the instance has no journal.
  virtual bool copy_to(const Path& file) = 0;
  /// The caller calls this often while it copies the output.
  virtual void keep_output() = 0;
  /// Confirms that no output has moved since the journal was copied.
  virtual void finish() = 0;
};

/// Asks the folder's scheduler, which `destination` reaches. Both this function and the next call
/// `check_signals` often.
std::unique_ptr<JournalSource> from_scheduler(const SourceFolder& source,
                                              const client::Destination& destination,
                                              const OnPiece& check_signals);
/// Reads the files of an instance that does not run. It takes no lock, so the instance may start.
std::unique_ptr<JournalSource> from_files(const SourceFolder& source, const OnPiece& check_signals);

}  // namespace rota::daemon::backup
