# A project of its own: copy this folder anywhere to begin a plugin.
cmake_minimum_required(VERSION 3.22)
project(ShortestFirst LANGUAGES CXX)

find_package(Rota REQUIRED)
rota_add_plugin(sjf sjf.cpp)
