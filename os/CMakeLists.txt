add_folder(rota_os os rota_messages)
set_source_files_properties(meter.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # A test replaces it.
