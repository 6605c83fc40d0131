#pragma once

#include "cli/invocation.hpp"

namespace rota::cli {

int access_create_command(const Invocation& call);
int access_list_command(const Invocation& call);
int access_revoke_command(const Invocation& call);

}  // namespace rota::cli
