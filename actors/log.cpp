#include "actors/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "core/model/text.hpp"

namespace rota::actors {

Log log_as(const std::string& name) {
  auto logger = std::make_shared<spdlog::logger>(printable(name),
                                                 std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %n: %v");
  return [logger](const std::string& text) {
    logger->log(spdlog::level::info, spdlog::string_view_t{printable(text)});
  };
}

}  // namespace rota::actors
