// An MPI library that does not speak PMI-1 runs each rank as rank 0 of 1, and seems to succeed.
// This file has the two ways in which Rota notices such a library.
#pragma once

#include <vector>

#include "os/fd.hpp"

namespace rota::mpi {

/// Goes off when a process begins to initialise Open MPI or PMIx, whatever language it is written
/// in and however it was started. Other programs are not affected.
///
/// Both libraries begin by reading a file that a variable names, and here that file is a full pipe.
/// The read makes room in the pipe, which sets the alarm off. The process then waits for more
/// input, before it has done any work.
class ForeignMpiAlarm {
 public:
  ForeignMpiAlarm();

  /// Returns the variables that each rank's environment must have.
  std::vector<std::string> variables() const;
  /// Returns a descriptor that becomes readable when the alarm goes off.
  int descriptor() const { return poller_.get(); }

 private:
  os::Pipe pipe_ = os::make_pipe();
  os::Fd poller_;
};

/// Says whether the file is an executable that takes `MPI_Init`, or a variant of it, from a shared
/// library.
bool imports_mpi_init(const Path& program);

}  // namespace rota::mpi
