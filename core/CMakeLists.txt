add_compile_options(${ROTA_LTO_COMPILE_OPTIONS})

add_folder(rota_model core/model fmt::fmt)
add_folder(rota_messages core/messages rota_model)
# Otherwise Clang keeps `Message`'s constructors under a name that other files do not call.
target_compile_options(rota_messages PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -mno-constructor-aliases>")

# The four machines know each other only by their messages.
add_folder(rota_jobs core/jobs rota_messages)
add_folder(rota_tree core/tree rota_jobs)
add_folder(rota_queue core/queue rota_jobs rota_tree)

add_folder(rota_policy core/policy rota_messages)

add_folder(rota_resource core/resource rota_messages)

add_folder(rota_worker core/worker rota_messages)

add_folder(rota_sim core/sim rota_queue rota_policy rota_resource rota_worker)
add_folder(rota_overhead core/overhead rota_messages)
add_folder(rota_provision core/provision rota_messages)
