// Finds out whether a folder's history must be read without its instance.
#pragma once

#include "client/destination.hpp"

namespace rota::client {

/// Says whether the destination is a folder that has a journal, but no scheduler to answer.
bool has_only_records(const Destination& destination);

/// Says whether workers may have outlived the folder's scheduler, so that their tasks still run.
bool may_have_workers_left(const os::Folder& folder);

}  // namespace rota::client
