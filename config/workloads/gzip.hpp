#pragma once

#include "config/source.hpp"

namespace rota::config {

/// Unpacks the source if it is gzipped, whatever its name. Any other source is returned as it is.
Source gunzipped(Source source);

}  // namespace rota::config
