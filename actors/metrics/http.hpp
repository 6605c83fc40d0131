// A small HTTP server, which is loaded as a module only when it is needed. Its library sets up
// OpenSSL as it is loaded, which would add 5 ms to the start of every scheduler, worker and child.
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
  /// Answers a request for `/metrics`. Any of the server's few threads may call it.
  using Handler = std::function<Answer()>;

  HttpServer() = default;
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  virtual ~HttpServer() = default;

  /// Returns the port that it got. On failure it returns -1 and sets `errno`.
  virtual int bind(const std::string& host, int port) = 0;
  /// Serves on this thread until `stop`, which has no effect before `is_serving` is true.
  virtual void serve() = 0;
  virtual bool is_serving() const = 0;
  virtual void stop() = 0;
};

extern "C" HttpServer* rota_make_http_server(const HttpServer::Handler& handler);

}  // namespace rota::actors
