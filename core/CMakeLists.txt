add_library(rota_core STATIC
  messages/message.cpp
  model/attempt.cpp
  model/job.cpp
  model/ledger.cpp
  model/placeholders.cpp
  model/resources.cpp
  model/task_set.cpp
  model/text.cpp
  policy/allocations.cpp
  policy/backlog.cpp
  policy/planner.cpp
  policy/policy.cpp
  policy/profile.cpp
  policy/successors.cpp
  policy/timeline.cpp
  queue/attempts.cpp
  queue/control.cpp
  queue/dependencies.cpp
  queue/jobs.cpp
  queue/queue.cpp
  queue/submit.cpp
  resource/input_relay.cpp
  resource/inventory.cpp
  resource/membership.cpp
  resource/placing.cpp
  worker/environment.cpp
  worker/worker.cpp)
target_include_directories(rota_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rota_core PUBLIC fmt::fmt)
