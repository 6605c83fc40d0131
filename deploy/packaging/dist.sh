#!/usr/bin/env bash
# Makes the wheel and the archive in dist/. With --check, it then runs both on the old glibc.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source deploy/packaging/toolchain.sh

[[ $* == '' || $* == --check ]] || fail "the only option is --check"
umask 022
platform=manylinux_${glibc/./_}_x86_64
tools=$work/tools
output=$work/output

install_tools() {
  local wanted=('scikit-build-core>=1.0' 'auditwheel>=6' patchelf)
  [[ $(cat "$tools/wanted" 2>/dev/null) != "${wanted[*]}" ]] || return 0
  say "installing ${wanted[*]}"
  python3 -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet "${wanted[@]}"
  echo "${wanted[*]}" >"$tools/wanted"
}

build_wheel() {
  say "building Rota"
  if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
  CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) SKBUILD_BUILD_DIR=$work/rota SKBUILD_CMAKE_DEFINE=ROTA_PORTABLE=$libraries \
    "$tools/bin/pip" wheel --quiet --no-build-isolation --no-deps --wheel-dir "$output/plain" .
}

# auditwheel fails if a file needs a symbol that is too new. It would copy in a library that the
# platform lacks, and hide `rota` behind a script in Python, so that is refused here.
tag_wheel() {
  PATH=$tools/bin:$PATH auditwheel repair --plat "$platform" --only-plat --wheel-dir "$output" "$output"/plain/*.whl \
    2>"$output/auditwheel.log" || { cat "$output/auditwheel.log" >&2 && fail "the wheel does not fit $platform"; }
  unzip -q "$output"/*.whl -d "$output/wheel"
  [[ ! -e $output/wheel/rota.libs ]] || fail "the programs need libraries outside $platform: $(ls "$output/wheel/rota.libs")"
}

# The archive has the wheel's own files, so the audit holds for it too.
make_archive() {
  local data name stand_in
  data=$(echo "$output"/wheel/rota-*.data)
  name=$(basename "$data" .data)-linux-x86_64
  mv "$data/data" "$output/$name"
  mv "$data/scripts" "$output/$name/bin"
  for stand_in in "$output/$name"/lib/rota/slurm/*; do ln -sf ../../../bin/rota "$stand_in"; done
  "$tools/bin/pip" install --quiet --no-compile --target "$output/$name/lib/rota/python" 'cloudpickle==3.*'
  tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --directory "$output" --file "$output/$name.tar.gz" "$name"
}

deploy/packaging/libraries.sh
install_tools
rm -rf "$output"
use_toolchain
build_wheel
tag_wheel
make_archive
mkdir -p dist
rm -f dist/rota-*.whl dist/rota-*.tar.gz
mv "$output"/*.whl "$output"/*.tar.gz dist
du -h dist/rota-*
[[ $* != --check ]] || deploy/packaging/check.sh
