#include "client/values.hpp"

#include "core/model/errors.hpp"
#include "os/system.hpp"
#include "transport/digester.hpp"

namespace rota::client {
namespace {

ValuesPinned set_pins(Client& client, const std::vector<ValueToStore>& values, bool is_pinned) {
  if (values.empty()) return {};
  PinValues request{.is_pinned = is_pinned};
  for (const auto& one : values) request.values.push_back(one.value);
  return client.ask(std::move(request));
}

}  // namespace

StoredValue describe_argument(std::string_view content) {
  return StoredValue::of_argument(transport::Digester::of(content), std::ssize(content));
}

void store_values(Client& client, const std::vector<ValueToStore>& values) {
  for (const auto place : set_pins(client, values, /*is_pinned=*/true).missing) {
    const auto& [value, content] = values.at(place);
    const auto transfer = os::random_id();
    for (std::int64_t offset = 0; offset < value.bytes; offset += most_value_bytes_at_once) {
      const auto piece = content.substr(static_cast<std::size_t>(offset), most_value_bytes_at_once);
      client.ask(WriteValue{value, transfer, offset, std::string{piece}});
    }
  }
}

void release_values(Client& client, const std::vector<ValueToStore>& values) {
  if (set_pins(client, values, /*is_pinned=*/false).missing.empty()) return;
  // Another client has released one of the same values, and a purge came before the submission.
  store_values(client, values);
  set_pins(client, values, /*is_pinned=*/false);
}

std::string read_value(Client& client, const StoredValue& value) {
  std::string content;
  content.reserve(static_cast<std::size_t>(value.bytes));
  while (std::ssize(content) < value.bytes) {
    const auto pieces = client.ask(ReadValue{value, std::ssize(content)}).pieces;
    if (pieces.size() != 1 || pieces[0].empty()) break;
    content += pieces[0];
  }
  if (transport::Digester::of(content) != value.digest)
    throw Error("the file values/" + value.name + " in the instance's folder is damaged");
  return content;
}

}  // namespace rota::client
