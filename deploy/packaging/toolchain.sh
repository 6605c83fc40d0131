# shellcheck shell=bash
# Holds what the scripts of `./dev dist` share. They read this file from the project's root.

work=$PWD/build/dist
toolchain=$work/toolchain
# The libraries that Rota links to are installed here, as static archives and headers.
libraries=$work/libraries
glibc=2.28
triple=x86_64-conda-linux-gnu

say() { echo "dist: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# Installs the given packages of conda-forge in a folder, unless it has just those already.
install_from_conda() {
  local folder=$1
  shift
  [[ $(cat "$folder/wanted" 2>/dev/null) != "$*" ]] || return 0
  command -v micromamba >/dev/null ||
    fail "micromamba is not on the PATH: install it, so that it can fetch these from conda-forge: $*"
  say "installing $*"
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder/wanted"
}

# Makes every build use a GCC whose headers and C library are those of the old glibc.
use_toolchain() {
  [[ $(uname -m) == x86_64 ]] || fail "only x86_64 is supported, and this machine is $(uname -m)"
  install_from_conda "$toolchain" gxx_impl_linux-64=12 sysroot_linux-64=$glibc
  # This GCC would make every program search the toolchain's folder for libraries.
  sed -i 's/%{!static:-rpath [^}]*}//' "$toolchain/lib/gcc/$triple"/*/specs
  local tools=$toolchain/bin/$triple
  export CC=$tools-gcc CXX=$tools-g++ AR=$tools-gcc-ar RANLIB=$tools-gcc-ranlib NM=$tools-gcc-nm
  export CMAKE_PREFIX_PATH=$libraries PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_RUN_PATH PKG_CONFIG_PATH
}
