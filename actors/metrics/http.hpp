// A small HTTP server, in a module of its own. Its library sets up OpenSSL as it is loaded, which
// would add 5 ms to the start of every scheduler, worker and child.
#pragma once

#include <functional>
#include <string>

namespace rota::actors {

class HttpServer {
 public:
  struct Answer {
    int status = 200;
    std::string text;
  };
  /// Called for `/metrics`, from any of a few threads.
  using Handler = std::function<Answer()>;

  HttpServer() = default;
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  virtual ~HttpServer() = default;

  /// Returns the port that it got, or -1 and sets `errno`.
  virtual int bind(const std::string& host, int port) = 0;
  /// Until `stop`, which does nothing before `is_serving`.
  virtual void serve() = 0;
  virtual bool is_serving() const = 0;
  virtual void stop() = 0;
};

extern "C" HttpServer* rota_make_http_server(const HttpServer::Handler& handler);

}  // namespace rota::actors
