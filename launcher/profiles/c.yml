# C and C++, with make, CMake, Meson or autoconf; needs build
#
# configure and the tests run what was just compiled. For gdb and LeakSanitizer, add --debug.
optional: true
build: true
tools: [cc, c++, gcc, g++, clang, clang++, make, cmake, ninja, meson]
env: [CC, CXX, CFLAGS, CXXFLAGS, CPPFLAGS, LDFLAGS]
