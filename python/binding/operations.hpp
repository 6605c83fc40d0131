// These are the questions that Python may ask. python/rota/_native.py has a method for each.
#pragma once

#include "python/binding/connection.hpp"
#include "python/binding/exchange.hpp"

namespace rota::binding {

using Operation = Answer(Connection& connection, const Question& question);

// These are in commands.cpp.

/// Runs a command of `rota` in this process, and returns what it has printed.
Operation run_command;
Operation locate_instance;
/// Connects, and from then on waits for the instance however long it is away.
Operation connect_for_good;
Operation wait_for_jobs;

// These are in submitting.cpp.

/// Checks the options of a job, and returns them with this process's folder and environment.
Operation make_template;
Operation describe_argument;
Operation submit_calls;

// These are in results.cpp.

Operation collect_results;
Operation read_value;
Operation find_call;
Operation cancel_calls;

}  // namespace rota::binding
