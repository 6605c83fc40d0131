// These are the questions that Python may ask. `Connection.ask` in python/rota/_native.py names
// them.
#pragma once

#include "python/binding/connection.hpp"
#include "python/binding/exchange.hpp"

namespace rota::binding {

using Operation = Answer(Connection& connection, const Question& question);

// These are in commands.cpp.

/// Runs a command of `rota` in this process, and returns what it has printed.
Operation run_command;
Operation locate_instance;
Operation settle_on_instance;
Operation check_instance;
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
