// Every request that a client may send, with its reply, its addressee, the right that it needs and
// its checks.
//
// The kinds of message, the screening of what clients send, the types of `Client::ask` and each
// actor's duty to answer all come from this table.
#pragma once

#include <algorithm>
#include <optional>

#include "core/messages/accounting.hpp"
#include "core/messages/address.hpp"
#include "core/messages/backing_up.hpp"
#include "core/messages/calling.hpp"
#include "core/messages/expecting.hpp"
#include "core/messages/explaining.hpp"
#include "core/messages/gathering.hpp"
#include "core/messages/keys.hpp"
#include "core/messages/nesting.hpp"
#include "core/messages/requests.hpp"
#include "core/messages/resizing.hpp"
#include "core/messages/spreading.hpp"
#include "core/messages/stepping.hpp"
#include "core/messages/switching.hpp"
#include "core/messages/transferring.hpp"
#include "core/messages/watching.hpp"
#include "core/messages/working.hpp"

namespace rota::inline messages {

/// Holds a `Right`. It has no default, so a row that names no right does not compile.
struct NeededRight {
  constexpr NeededRight(Right needed) : right(needed) {}  // NOLINT(*-explicit-*)
  Right right;
};

/// One row of the table. Any request may be answered with a `Failure` in place of its `Reply`, and
/// a `Reply` of `void` means that the request has none of its own.
template <class Request, class Reply>
struct RequestRow {  // NOLINT(*-member-init): `needs` must be given.
  /// `Role::process` stands for the root's hub.
  Role addressee = Role::queue;
  NeededRight needs;
  /// A request for which this is true needs `Right::change`, whatever `needs` says.
  bool (*changes_something)(const Request&) = [](const Request&) { return false; };
  /// The request is about the head's files, so a key for any subtree may send it to the root.
  bool is_for_the_head = false;
  /// The addressee hands the request to this actor, which answers it.
  std::optional<Role> passed_on_to;
  /// Only a parent's queue may send the request, to its child.
  bool only_from_parent = false;
  /// The scheduler drops a request that fails this check, before any actor sees it. The check is
  /// for values that no real client sends. A user's mistake needs a `Failure` from the addressee.
  bool (*is_in_range)(const Request&) = [](const Request&) { return true; };
};

template <class... Rows>
struct RequestTable : Rows... {};
template <class... Rows>
RequestTable(Rows...) -> RequestTable<Rows...>;

inline constexpr RequestTable request_table{
    // These change jobs.
    RequestRow<Submit, Submitted>{.addressee = Role::queue, .needs = Right::change},
    RequestRow<Control, Done>{
        .addressee = Role::queue,
        .needs = Right::change,
        .is_in_range =
            [](const Control& request) {
              const Resources each{1, request.mem_bytes.value_or(0)};
              return Request{each, 1, request.limit.value_or(endless)}.is_sound() &&
                     request.changes.applied_to({}).is_sound() && request.verb <= Verb::signal &&
                     request.signal.number >= 0 &&
                     request.signal.number <= Control::highest_signal &&
                     request.start_in.value_or(Duration{}) >= Duration{} &&
                     request.start_in.value_or(Duration{}) <= longest_length &&
                     (request.cancel_reason == Reason::user ||
                      request.cancel_reason == Reason::fail_fast);
            }},
    RequestRow<Purge, Purged>{
        .addressee = Role::queue,
        .needs = Right::change,
        .is_in_range = [](const Purge& request) { return request.keep >= 0; }},
    RequestRow<AwaitCleanup, Done>{.addressee = Role::queue, .needs = Right::change},
    RequestRow<Reported, Done>{.addressee = Role::queue, .needs = Right::change},
    RequestRow<Input, void>{.addressee = Role::resource, .needs = Right::change},
    RequestRow<StepMail, void>{.addressee = Role::resource, .needs = Right::change},

    // These ask about jobs.
    RequestRow<Wait, Tally>{
        .addressee = Role::queue,
        .needs = Right::read,
        .is_in_range = [](const Wait& request) { return request.patience >= Duration{}; }},
    RequestRow<ListTasks, TaskList>{.addressee = Role::queue, .needs = Right::read},
    RequestRow<ListUnreported, Unreported>{.addressee = Role::queue, .needs = Right::read},
    RequestRow<ReadOutput, OutputPage>{
        .addressee = Role::queue,
        .needs = Right::read,
        .changes_something = [](const ReadOutput& request) { return request.owner; }},
    RequestRow<Explain, Explanations>{.addressee = Role::queue, .needs = Right::read},
    RequestRow<Expect, Expected>{.addressee = Role::queue, .needs = Right::read},
    RequestRow<GetGroups, Groups>{.addressee = Role::queue, .needs = Right::read},
    RequestRow<GetDemand, Demand>{.addressee = Role::resource, .needs = Right::read},
    RequestRow<GetOverview, Overview>{
        .addressee = Role::queue,
        .needs = Right::read,
        .is_in_range = [](const GetOverview& request) { return request.is_sound(); }},
    RequestRow<GetLoad, Load>{.addressee = Role::resource, .needs = Right::read},

    // These concern the instance and its workers.
    RequestRow<GetStatus, Status>{.addressee = Role::queue, .needs = Right::read},
    RequestRow<Stop, Done>{.addressee = Role::queue, .needs = Right::change},
    RequestRow<UsePreset, Done>{.addressee = Role::queue, .needs = Right::change},
    RequestRow<SetDrained, Done>{
        .addressee = Role::queue, .needs = Right::change, .passed_on_to = Role::resource},
    RequestRow<RemoveWorkers, Done>{.addressee = Role::queue, .needs = Right::change},
    RequestRow<BackUp, BackupProgress>{
        .addressee = Role::queue,
        .needs = Right::everything,
        .is_in_range = [](const BackUp& request) { return request.step <= BackUp::Step::end; }},
    RequestRow<ListWorkers, WorkerList>{.addressee = Role::resource, .needs = Right::read},
    RequestRow<GetAccounts, Accounts>{
        .addressee = Role::metrics,
        .needs = Right::read,
        .is_in_range = [](const GetAccounts& request) { return request.span >= Duration{}; }},

    // The starter of a job's MPI ranks sends this.
    RequestRow<Gather, Gathered>{
        .addressee = Role::resource,
        .needs = Right::work,
        .is_in_range = [](const Gather& request) { return request.node < request.nodes; }},

    // These move files. They may also be answered with a `TransferFailure`.
    RequestRow<FindInputs, InputsFound>{
        .addressee = Role::file_server, .needs = Right::change, .is_for_the_head = true},
    RequestRow<ListInputs, InputList>{.addressee = Role::file_server, .needs = Right::work},
    RequestRow<Fetch, Fetched>{.addressee = Role::file_server, .needs = Right::work},
    RequestRow<Upload, Done>{.addressee = Role::file_server, .needs = Right::work},

    // These concern calls.
    RequestRow<AwaitResults, CallResults>{
        .addressee = Role::queue,
        .needs = Right::read,
        .is_in_range = [](const AwaitResults& request) { return request.is_sound(); }},
    RequestRow<FetchResults, CallResults>{.addressee = Role::queue, .needs = Right::work},
    RequestRow<PinValues, ValuesPinned>{.addressee = Role::file_server,
                                        .needs = Right::change,
                                        .is_in_range =
                                            [](const PinValues& request) {
                                              return std::ranges::all_of(request.values,
                                                                         &StoredValue::is_sound);
                                            }},
    RequestRow<WriteValue, Done>{.addressee = Role::file_server,
                                 .needs = Right::change,
                                 .is_in_range =
                                     [](const WriteValue& request) {
                                       return request.value.is_sound() && request.offset >= 0 &&
                                              request.offset <=
                                                  request.value.bytes - std::ssize(request.bytes);
                                     }},
    RequestRow<ReadValue, Fetched>{.addressee = Role::file_server,
                                   .needs = Right::read,
                                   .is_in_range =
                                       [](const ReadValue& request) {
                                         return request.value.is_sound() && request.offset >= 0 &&
                                                request.offset <= request.value.bytes;
                                       }},

    // These concern keys.
    RequestRow<CreateKey, KeyCreated>{.addressee = Role::process, .needs = Right::manage_keys},
    RequestRow<ListKeys, KeyList>{.addressee = Role::process, .needs = Right::read},
    RequestRow<RevokeKey, KeyList>{.addressee = Role::process, .needs = Right::manage_keys},

    // These concern children.
    RequestRow<Resize, Done>{.addressee = Role::queue,
                             .needs = Right::change,
                             .is_in_range =
                                 [](const Resize& request) {
                                   return Request{request.each, request.nodes}.is_sound() &&
                                          (!request.elasticity || request.elasticity->is_valid());
                                 }},
    RequestRow<Relay, void>{.addressee = Role::child_router, .needs = Right::of_content},
    RequestRow<ListChildren, Children>{.addressee = Role::child_router, .needs = Right::read},
    RequestRow<Collect, Collected>{
        .addressee = Role::queue, .needs = Right::everything, .only_from_parent = true},
    RequestRow<SetSlices, Done>{
        .addressee = Role::queue,
        .needs = Right::everything,
        .passed_on_to = Role::resource,
        .only_from_parent = true,
        .is_in_range = [](const SetSlices& request) { return request.is_sound(); }},
};

/// Picks a request's row out of the table, whose base classes the rows are.
template <class Request, class Reply>
constexpr const RequestRow<Request, Reply>& pick_row(const RequestRow<Request, Reply>& row) {
  return row;
}
template <class Request, class Reply>
Reply reply_in_row(const RequestRow<Request, Reply>& row);

/// A kind of message that has a row in the table.
template <class Kind>
concept ClientRequest = requires { pick_row<Kind>(request_table); };

template <ClientRequest Request>
inline constexpr auto row_of = pick_row<Request>(request_table);

template <ClientRequest Request>
using ReplyTo = decltype(reply_in_row<Request>(request_table));

/// Says whether the table makes the actor with that role handle this kind of message.
template <class Kind>
constexpr bool is_request_for(Role role) {
  if constexpr (ClientRequest<Kind>) {
    return row_of<Kind>.addressee == role || row_of<Kind>.passed_on_to == role;
  } else {
    return false;
  }
}

}  // namespace rota::inline messages
