// This is the C interface of client.so. No exception leaves it.
#include <map>

#include "core/model/errors.hpp"
#include "os/system.hpp"
#include "python/binding/operations.hpp"

namespace rota::binding {

/// python/rota/_native.py declares the same struct.
struct Bytes {
  const char* data = nullptr;
  std::size_t size = 0;
};

/// Python holds a pointer to this.
struct Handle {
  Connection connection;
  // The last answer stays here until Python has copied it.
  std::string fields;
  std::string bytes;
};

namespace {

Answer answer(Connection& connection, std::span<const char* const> starts,
              const std::size_t* sizes) {
  static const std::map<std::string, Operation*> operations{
      {"run_command", run_command},
      {"locate_instance", locate_instance},
      {"settle_on_instance", settle_on_instance},
      {"check_instance", check_instance},
      {"wait_for_jobs", wait_for_jobs},
      {"make_template", make_template},
      {"describe_argument", describe_argument},
      {"submit_calls", submit_calls},
      {"collect_results", collect_results},
      {"read_value", read_value},
      {"find_call", find_call},
      {"cancel_calls", cancel_calls}};
  try {
    Question question{.fields = Json::parse(starts[0], starts[0] + sizes[0])};
    for (std::size_t nth = 1; nth < starts.size(); ++nth)
      question.parts.emplace_back(starts[nth], sizes[nth]);
    return operations.at(question.fields.at("operation").get<std::string>())(connection, question);
  } catch (const InputError& error) {
    return {{{"error", error.what()}, {"is_bad_input", true}}};
  } catch (...) {
    return {{{"error", current_exception_text()}, {"is_bad_input", false}}};
  }
}

}  // namespace

extern "C" {

/// Call this once, before anything else.
void rota_set_library_folder(const char* folder) noexcept { os::set_library_folder(folder); }

/// The new connection leads to the same instance as `like`, unless that is null.
Handle* rota_open(const Handle* like) noexcept {
  auto handle = std::make_unique<Handle>();
  if (like != nullptr) handle->connection.follow(like->connection);
  return handle.release();
}

void rota_close(Handle* handle) noexcept { std::default_delete<Handle>{}(handle); }

/// The question has `count` parts, the first of which is its JSON. `reply` gets the answer's JSON
/// and its bytes, which stay valid until `rota_forget_answer`.
void rota_ask(Handle* handle, const char* const* starts, const std::size_t* sizes,
              std::size_t count, Bytes* reply) noexcept {
  std::string_view text =
      R"({"error": "the client library is out of memory", "is_bad_input": false})";
  try {
    auto [fields, bytes] = answer(handle->connection, {starts, count}, sizes);
    handle->bytes = std::move(bytes);
    text = handle->fields = fields.dump(-1, ' ', false, Json::error_handler_t::replace);
  } catch (...) {
    handle->bytes.clear();
  }
  reply[0] = {text.data(), text.size()};
  reply[1] = {handle->bytes.data(), handle->bytes.size()};
}

void rota_forget_answer(Handle* handle) noexcept { std::string{}.swap(handle->bytes); }

}  // extern "C"

}  // namespace rota::binding
