#pragma once

#include "cli/commands.hpp"
#include "cli/report/page.hpp"

namespace rota {

int report_command(const Invocation& call);
/// Says on the page, and on stderr, if the chart had to leave tasks out.
void add_to_page(Chart chart, Page& page);

}  // namespace rota
