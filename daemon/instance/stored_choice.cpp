#include "daemon/instance/stored_choice.hpp"

#include "actors/journal/checksum.hpp"
#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota::daemon {

std::optional<Choice> read_stored_choice(const os::Folder& folder) {
  const auto bytes = os::try_read_file(folder.settings());
  if (!bytes) return std::nullopt;
  try {
    return transport::decode<Choice>(actors::checked_content(*bytes).value_or(""));
  } catch (const transport::DecodeError&) {
    throw Error(folder.settings().string() + " is damaged: remove it, and give the preset again");
  }
}

void store_choice(const Choice& choice, const os::Folder& folder) {
  folder.make_room();
  os::write_file(folder.settings(), actors::with_checksum(transport::encode(choice)));
  os::sync_folder(folder.path());
}

}  // namespace rota::daemon
