cmake_minimum_required(VERSION 4.4)
project(outside LANGUAGES CXX)

find_package(softmargin 0.1 REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE softmargin::softmargin)
