// Writes and reads the stored values of calls.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Holds a large argument, whose content the caller owns.
struct ValueToStore {
  StoredValue value;
  std::string_view content;
};

StoredValue describe_argument(std::string_view content);

/// Sends the values that the instance lacks, and keeps them all from `rota purge` until
/// `release_values`. The jobs that refer to them should be submitted between the two.
void store_values(Client& client, const std::vector<ValueToStore>& values);
void release_values(Client& client, const std::vector<ValueToStore>& values);

/// Returns the value's content, once that has been checked against its digest.
std::string read_value(Client& client, const StoredValue& value);

}  // namespace rota::client
