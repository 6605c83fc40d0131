// An MPI that does not speak PMI-1 runs each rank as rank 0 of 1, and seems to succeed. These are
// the two ways in which Rota notices one.
#pragma once

#include <vector>

#include "os/fd.hpp"

namespace rota::mpi {

/// Goes off when a process begins to initialise Open MPI or PMIx, whatever language it is in and
/// however it was started. Other programs are not touched.
///
/// Both libraries then read a file that a variable names. That file is a full pipe here, so the
/// reader makes room in it, which is the alarm, and then waits before it has done any work.
class ForeignMpiAlarm {
 public:
  ForeignMpiAlarm();

  /// For the ranks' environment.
  std::vector<std::string> variables() const;
  /// It becomes readable when the alarm goes off.
  int descriptor() const { return poller_.get(); }

 private:
  os::Pipe pipe_ = os::make_pipe();
  os::Fd poller_;
};

/// Whether the file is an executable that takes `MPI_Init`, or one of its kin, from a library.
bool imports_mpi_init(const Path& program);

}  // namespace rota::mpi
