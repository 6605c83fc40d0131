// These are the exceptions by which a transfer fails.
#pragma once

#include "core/messages/transferring.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// Carries a `TransferFailure` as an exception. Any other exception in a transfer counts as
/// `broken`.
class TransferError : public Error {
 public:
  TransferError(TransferFailure::Kind kind, const std::string& message)
      : Error(message), kind_(kind) {}

  TransferFailure::Kind kind() const { return kind_; }

 private:
  TransferFailure::Kind kind_;
};

/// Says that the worker's disk cannot take the attempt, so trying again here is of no use.
class DiskShortage : public Error {
 public:
  DiskShortage(DiskProblem kind, const std::string& message) : Error(message), kind_(kind) {}

  DiskProblem kind() const { return kind_; }

 private:
  DiskProblem kind_;
};

/// Returns the exception that is being handled, as a `TransferFailure`.
inline TransferFailure current_transfer_failure() {
  try {
    throw;
  } catch (const TransferError& error) {
    return {error.kind(), error.what()};
  } catch (...) {
    return {TransferFailure::Kind::broken, current_exception_text()};
  }
}

}  // namespace rota::actors
