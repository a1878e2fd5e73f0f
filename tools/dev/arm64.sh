# Cross-builds for AArch64 and runs the result under QEMU. Debian's arm64 packages are unpacked in a
# folder, so the system's own are left alone.

arm64_dir=$root/build/arm64
sysroot=$arm64_dir/sysroot
arm64_packages=$sysroot/usr/lib/python3/dist-packages
arm64_python=$sysroot/usr/bin/emulated-python

# Without a name of its own, Python could not start child processes: the kernel cannot run it.
write_emulated_python() {
  cat >"$arm64_python" <<'END'
#!/bin/sh
exec qemu-aarch64 -L "${0%/*}/../.." -0 "$0" "${0%/*}/python3" "$@"
END
  chmod +x "$arm64_python"
}

unpack_sysroot() {
  [[ -x $arm64_python ]] && return
  local link
  rm -rf "$sysroot"
  mkdir -p "$sysroot"
  mmdebstrap --variant=extract --architectures=arm64 --include=libgtest-dev,libstdc++-12-dev \
    --include="$(printf '%s\n' "${prerequisites[@]}" | grep -- '-dev$' | paste -sd,)" bookworm - |
    tar -x -C "$sysroot" --exclude=./dev
  # An absolute link would lead to the system's own libraries.
  find "$sysroot" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$sysroot$(readlink "$link")" "$link"
  done
  "${pip[@]}" install --target "$arm64_packages" --python-version 3.11 --only-binary :all: \
    --platform=manylinux{2014,_2_27,_2_28}_aarch64 -c "$root/requirements-dev.txt" \
    jax pytest pytest-timeout
  write_emulated_python
}

prepare_arm64() (
  debian_packages+=(mmdebstrap qemu-user)
  prepare
  unpack_sysroot >&2
  build_dir=$arm64_dir
  cmake_options=(--toolchain "$root/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$sysroot"
    -DCMAKE_CXX_FLAGS="-O1 -Wno-deprecated-declarations")
  prepare "$@"
)

install_arm64_package() {
  prepare_arm64 python_package
  install_without_native_parts --upgrade --target "$arm64_packages" "$root"
  cmake --install "$arm64_dir" --prefix "$arm64_packages" >/dev/null
}

arm64() {
  # An early ARMv8 core, so that no later instruction goes unnoticed.
  export QEMU_CPU=${QEMU_CPU:-cortex-a53}
  case ${1:-} in
    unit)
      prepare_arm64 unit_tests
      exec qemu-aarch64 -L "$sysroot" "$arm64_dir/unit_tests" "${@:2}"
      ;;
    python)
      install_arm64_package
      exec "$arm64_python" "${@:2}"
      ;;
    conformance)
      prepare python_package
      install_arm64_package
      CONFORMANCE_PYTHON=$arm64_python exec "$python" "$root/tests/conformance_as_text.py" "${@:2}"
      ;;
    *) usage ;;
  esac
}
