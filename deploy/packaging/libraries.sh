#!/usr/bin/env bash
# Makes static archives of Rota's libraries for the old glibc, from Debian's packages. A library is
# built only once, until its recipe changes or build/dist is removed.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source deploy/packaging/toolchain.sh

licences=$libraries/licences

# Runs apt-get with lists of its own, so that it needs no root and can see source packages.
own_apt() {
  apt-get -qq -o Dir::Etc::SourceList="$work/apt/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$work/apt/lists" -o Dir::Cache="$work/apt" -o APT::Sandbox::User="$(id -un)" "$@"
}

# Reads the lists of the Debian mirrors that this machine uses.
update_lists() {
  mkdir -p "$work/apt/lists/partial"
  local suite
  for suite in bookworm bookworm-security; do
    # shellcheck disable=SC2016 # These are apt's variables.
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' "Codename: $suite"
  done | uniq | sed 's/.*/deb &\ndeb-src &/' >"$work/apt/sources.list"
  [[ -s $work/apt/sources.list ]] || fail "apt knows no mirror of Debian 12: run apt-get update there"
  own_apt update
}

# Unpacks a source package with Debian's patches, and enters its folder.
enter_source() {
  own_apt source "$1"
  cd ./*/
}

keep_licence() {
  local name=$1
  shift
  cat "$@" >"$licences/$name.txt"
}

# Takes the headers of a binary package.
take_headers() {
  own_apt download "$1"
  dpkg-deb --extract "$1"_*.deb .
  cp -r usr/include "$libraries"
  keep_licence "$1" "usr/share/doc/$1/copyright"
}

# Lets find_package(PACKAGE) give a TARGET of headers alone. The third argument has more properties.
describe_headers() {
  mkdir -p "$libraries/lib/cmake/$1"
  cat >"$libraries/lib/cmake/$1/$1Config.cmake" <<TEXT
add_library($2 INTERFACE IMPORTED)
set_target_properties($2 PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "$libraries/include" ${3:-})
TEXT
}

configure_cmake() {
  cmake -S . -B out -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX="$libraries" \
    -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF "$@"
}

install_with_cmake() {
  configure_cmake "$@"
  cmake --build out --parallel "$(nproc)" --target install
}

configure_static() { ./configure --prefix="$libraries" --enable-static --disable-shared "$@"; }

build_headers() {
  local package
  for package in cppzmq-dev liblemon-dev libmsgpack-cxx-dev libspdlog-dev libtomlplusplus-dev nlohmann-json3-dev; do
    take_headers "$package"
  done
  describe_headers msgpack msgpackc-cxx
  describe_headers nlohmann_json nlohmann_json::nlohmann_json
  describe_headers tomlplusplus tomlplusplus::tomlplusplus
  describe_headers spdlog spdlog::spdlog_header_only \
    'INTERFACE_COMPILE_DEFINITIONS SPDLOG_FMT_EXTERNAL INTERFACE_LINK_LIBRARIES fmt::fmt'
}

# Debian's own archive of zlib needs nothing of a new glibc.
build_zlib() {
  take_headers zlib1g-dev
  cp usr/lib/*/libz.a "$libraries/lib"
}

build_fmt() {
  enter_source fmtlib
  install_with_cmake -DFMT_DOC=OFF -DFMT_TEST=OFF
  keep_licence fmt LICENSE.rst
}

# The source has the whole library in its header, which Debian's binary package does not.
build_httplib() {
  enter_source cpp-httplib
  cp httplib.h "$libraries/include"
  printf '%s\n' 'Name: cpp-httplib' 'Description: An HTTP server' 'Version: 0' "Cflags: -I$libraries/include" \
    >"$libraries/lib/pkgconfig/cpp-httplib.pc"
  keep_licence cpp-httplib LICENSE
}

build_sodium() {
  enter_source libsodium
  autoreconf --install
  # Without this option, libsodium would replace -fPIC with -fPIE.
  configure_static --disable-pie
  make -j "$(nproc)" -C src install
  cp libsodium.pc "$libraries/lib/pkgconfig"
  keep_licence libsodium LICENSE
}

build_zmq() {
  enter_source zeromq3
  install_with_cmake -DBUILD_SHARED=OFF -DBUILD_TESTS=OFF -DWITH_DOCS=OFF -DENABLE_DRAFTS=OFF -DENABLE_WS=OFF \
    -DENABLE_CURVE=ON -DWITH_LIBSODIUM=ON -DWITH_LIBBSD=OFF -DENABLE_CPACK=OFF
  keep_licence zeromq debian/copyright COPYING.LESSER COPYING
}

build_hwloc() {
  enter_source hwloc
  configure_static --disable-io --disable-libxml2 --disable-libudev --disable-cairo --disable-plugins
  make -C include install
  make -j "$(nproc)" -C hwloc install
  cp hwloc.pc "$libraries/lib/pkgconfig"
  keep_licence hwloc COPYING
}

build_jemalloc() {
  enter_source jemalloc
  configure_static --disable-doc
  make -j "$(nproc)" install_include install_lib_static install_lib_pc
  keep_licence jemalloc COPYING
}

build_prometheus() {
  enter_source prometheus-cpp
  install_with_cmake -DENABLE_PULL=OFF -DENABLE_PUSH=OFF -DENABLE_TESTING=OFF -DUSE_THIRDPARTY_LIBRARIES=OFF
  keep_licence prometheus-cpp LICENSE
}

# These options are those of Debian's build that change what a statement may do.
build_sqlite() {
  enter_source sqlite3
  CPPFLAGS='-DSQLITE_MAX_VARIABLE_NUMBER=250000 -DSQLITE_USE_URI=1' \
    configure_static --disable-tcl --disable-readline --disable-load-extension
  make sqlite3.c sqlite3.h
  make lib_install
  cp sqlite3.h "$libraries/include"
  cp sqlite3.pc "$libraries/lib/pkgconfig"
  keep_licence sqlite LICENSE.md
}

# This takes the authors' archive alone, whose headers are the same as those of Debian's libcaf-dev.
build_caf() {
  own_apt source --tar-only --download-only actor-framework
  tar --extract --strip-components=1 --file ./*.orig.tar.*
  configure_cmake -DCAF_BUILD_STATIC_ONLY=ON -DCAF_NO_{IO,OPENSSL,OPENCL,PYTHON,TOOLS,EXAMPLES,UNIT_TESTS}=ON \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON
  cmake --build out --parallel "$(nproc)" --target install
  mv "$libraries/lib/libcaf_core_static.a" "$libraries/lib/libcaf_core.a"
  keep_licence caf LICENSE
}

# The descriptions of the most usual terminals are built in, for a machine that has no terminfo.
build_ncurses() {
  enter_source ncurses
  ./configure --prefix="$libraries" --enable-widec --with-normal --without-{shared,debug,cxx,ada,progs,tests,manpages,gpm} \
    --disable-db-install --enable-overwrite --enable-pc-files --with-pkg-config-libdir="$libraries/lib/pkgconfig" \
    --with-default-terminfo-dir=/usr/share/terminfo --with-terminfo-dirs=/etc/terminfo:/lib/terminfo:/usr/share/terminfo \
    --with-fallbacks=xterm,xterm-256color,screen,screen-256color,tmux,tmux-256color,vt100,linux \
    --with-tic-path=/usr/bin/tic --with-infocmp-path=/usr/bin/infocmp --with-build-cc=/usr/bin/cc
  make -j "$(nproc)" libs
  make install.libs install.includes
  keep_licence ncurses COPYING
}

build_runtime() {
  keep_licence libstdc++ "$toolchain/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" /usr/share/common-licenses/GPL-3
}

use_toolchain
export CFLAGS='-O2 -fPIC -ffunction-sections -fdata-sections -fstack-protector-strong -D_FORTIFY_SOURCE=2'
CFLAGS+=" -ffile-prefix-map=$work/sources/="
export CXXFLAGS=$CFLAGS
mkdir -p "$libraries"/{include,lib/pkgconfig,recipes} "$licences"

has_lists=false
for name in headers zlib fmt httplib sodium zmq hwloc jemalloc prometheus sqlite caf ncurses runtime; do
  recipe=$(declare -f "build_$name" && echo "$CFLAGS" && cat "$toolchain/wanted")
  [[ $(cat "$libraries/recipes/$name" 2>/dev/null) != "$recipe" ]] || continue
  $has_lists || update_lists
  has_lists=true
  say "building $name"
  folder=$work/sources/$name
  rm -rf "$folder"
  mkdir -p "$folder"
  # The shell would ignore a failure inside the recipe if the recipe itself stood before `||`.
  (cd "$folder" && "build_$name") >"$folder.log" 2>&1 &
  wait $! || { tail -n 30 "$folder.log" >&2 && fail "cannot build $name: see $folder.log"; }
  echo "$recipe" >"$libraries/recipes/$name"
  rm -rf "$folder"
done
