#!/usr/bin/env bash
# Runs the wheel and the archive of dist/ as an ordinary user, in a chroot that has the old glibc
# and none of Rota's libraries. The chroot has no network but its own loopback.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source deploy/packaging/toolchain.sh

root=$work/chroot
# These programs find their own libraries by their own path, so Rota cannot load those. The Python is
# the oldest that Rota supports, and the compiler, which builds a plugin, is newer than Rota's own.
programs=$work/chroot-programs
program_packages=(python=3.9 pip bash coreutils findutils grep sed tar gzip gxx_impl_linux-64=14 "sysroot_linux-64=$glibc")
user=4321

make_root() {
  local sysroot=$programs/$triple/sysroot
  rm -rf "$root"
  mkdir -p "$root"/{dev,dist,etc,lib64,proc,tmp,user,usr}
  cp -a "$sysroot"/lib64/{ld-*,lib{c,dl,m,nss_files,pthread,resolv,rt,util}[-.]*} "$root/lib64"
  # glibc itself needs this library, to end a thread.
  cp -L "$toolchain/$triple/lib/libgcc_s.so.1" "$root/lib64"
  ln -s "$programs/bin" "$root/bin"
  ln -s "$programs/bin" "$root/usr/bin"
  ln -sf bash "$programs/bin/sh"
  ln -sf "$triple-g++" "$programs/bin/g++"
  echo "user:x:$user:$user::/user:/bin/bash" >"$root/etc/passwd"
  echo "user:x:$user:" >"$root/etc/group"
  echo "127.0.0.1 localhost $(uname -n)" >"$root/etc/hosts"
  touch "$root/etc/profile"
  cp dist/rota-*.whl dist/rota-*.tar.gz deploy/packaging/{check_inside.sh,throwing_plugin.cpp} "$root/dist"
  "$programs/bin/python" -m pip download --quiet --no-deps --dest "$root/dist" cloudpickle
}

# This runs as root in new namespaces, whose mounts and processes end with it.
enter_root() {
  ip link set lo up
  mount --rbind /dev "$root/dev"
  mount -t proc proc "$root/proc"
  mount -t tmpfs tmpfs "$root/tmp"
  mount -t tmpfs -o "uid=$user,gid=$user,mode=755" tmpfs "$root/user"
  mkdir -p "$root$programs"
  mount --bind -o ro "$programs" "$root$programs"
  local chroot
  chroot=$(command -v chroot)
  env -i HOME=/user PATH=/bin "$chroot" --userspec="$user:$user" "$root" /bin/timeout 300 bash /dist/check_inside.sh "$glibc"
}

umask 022
if [[ $* == --enter ]]; then
  enter_root
  exit
fi
compgen -G 'dist/rota-*.whl' >/dev/null || fail "dist/ has no wheel: run ./dev dist"
install_from_conda "$programs" "${program_packages[@]}"
make_root
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" unshare --mount --net --pid --fork --kill-child deploy/packaging/check.sh --enter
say "the wheel and the archive run on glibc $glibc"
