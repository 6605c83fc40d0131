#pragma once

#include "cli/command_specs.hpp"
#include "daemon/report/page.hpp"

namespace rota::daemon {

int report_command(const cli::Invocation& call);
/// Says on the page, and on stderr, if the chart had to leave tasks out.
void add_to_page(Chart chart, Page& page);

}  // namespace rota::daemon
