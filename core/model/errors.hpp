#pragma once

#include <stdexcept>
#include <string>

namespace rota::inline model {

/// An operation failed. The text is for the user, and the exit status is 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The user's input is wrong. The text names the thing and the way out, and the exit status is 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Returns the message of the exception that is being handled, whatever its type.
inline std::string current_exception_text() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "not a std::exception";
  }
}

}  // namespace rota::inline model
