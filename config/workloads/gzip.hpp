#pragma once

#include "config/source.hpp"

namespace rota::config {

/// The source's contents if it is gzipped, whatever its name; otherwise the source itself.
Source gunzipped(Source source);

}  // namespace rota::config
