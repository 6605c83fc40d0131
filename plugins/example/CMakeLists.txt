# This is a project of its own. Copy its folder anywhere to begin a plugin.
cmake_minimum_required(VERSION 3.22)
project(ShortestFirst LANGUAGES CXX)

find_package(Rota REQUIRED)
rota_add_plugin(sjf sjf.cpp)
rota_add_plugin(turns turns.cpp)
