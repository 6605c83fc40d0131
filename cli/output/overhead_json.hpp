// These print overheads and predictions as JSON. json.hpp has the rules for all JSON output.
#pragma once

#include "core/messages/accounting.hpp"
#include "core/overhead/model.hpp"

namespace rota::cli {

void print_json(const Period& period, const std::string& advice);
void print_json(const overhead::Campaign& work, const overhead::Prediction& prediction,
                std::int64_t measured_tasks);

}  // namespace rota::cli
