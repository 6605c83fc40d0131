add_folder(rota_os os rota_messages)
# The benchmark links a replacement for this file, so it must be an object of its own.
set_source_files_properties(meter.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
