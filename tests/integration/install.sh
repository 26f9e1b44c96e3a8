#!/bin/bash
# Installations of this build. tests/install has the same from scratch.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

BUILD=$(dirname "$(dirname "$(realpath "$(command -v steplace)")")")
MAIN_JOB=(salloc --quiet -N2 --exclusive "$TESTS/integration/main-job")
SERIES=$(steplace --version | grep -oE '[0-9]{2}\.[0-9]{2}')

pack() {
  cpack --config "$BUILD/CPackConfig.cmake" -G "$1" -B "$PWD" >cpack.err 2>&1 || fail "$(cat cpack.err)"
}

test_own_prefix() {
  in_sandbox -N2 --no-plugin
  cmake --install "$BUILD" --prefix "my prefix" >/dev/null
  expect_equal "optional $PWD/my prefix/$(cd "my prefix" && echo lib*)/steplace/steplace.so" \
    "$(grep -v '^#' "my prefix/share/steplace/plugstack.conf" | xargs)"
  shell_lines=$("my prefix/bin/steplace" enable --plugin-arg "state_dir=$STEPLACE_SANDBOX/ledgers")
  eval "$shell_lines"
  "${MAIN_JOB[@]}"
  expect_match "/my prefix/" "$(readlink "${SLURM_CONF%/*}/steplace.so")"
}

# on_throwaway_system: runs the calling test again where changes to /usr, dpkg's database and root's home do not last.
on_throwaway_system() {
  if [[ -z ${LAYERS:-} ]]; then
    LAYERS=$(mktemp -d)
    trap 'rmdir "$LAYERS"' EXIT
    LAYERS=$LAYERS unshare --mount "$TEST_FILE" "$TEST_NAME" && exit || exit
  fi
  [[ -z ${STEPLACE_SANDBOX:-} ]] || return 0
  mount -t tmpfs tmpfs "$LAYERS"
  for folder in /usr /var/lib/dpkg; do
    mkdir -p "$LAYERS$folder"/{changes,work}
    mount -t overlay overlay -o "lowerdir=$folder,upperdir=$LAYERS$folder/changes,workdir=$LAYERS$folder/work" $folder ||
      skip "this system does not allow an overlay on $folder"
  done
  awk -F: -v OFS=: -v home="$LAYERS" '$3 == 0 {$6 = home} 1' /etc/passwd >"$LAYERS/passwd"
  mount --bind "$LAYERS/passwd" /etc/passwd
  # The package runs ldconfig, which would write to /etc.
  mount --bind /bin/true "$(command -v ldconfig)"
}

test_deb() {
  [[ $EUID == 0 && $(dpkg -S "$(command -v srun)" 2>&1) == slurm* ]] || skip "it takes root, and Slurm from a .deb"
  on_throwaway_system
  in_sandbox -N2 --no-plugin
  pack DEB
  expect_match "\(>= $SERIES\).*\(<< $SERIES.999\).*libslurm" "$(dpkg-deb --field steplace_*.deb Depends)"
  expect_equal "" "$(dpkg-deb --contents steplace_*.deb | or_none grep -v ' \./usr/')"
  dpkg --log=/dev/null --no-triggers --install steplace_*.deb >/dev/null
  PATH=/usr/bin:$PATH

  mkdir plugstack.conf.d
  echo "include $PWD/plugstack.conf.d/*.conf" >"$STEPLACE_SANDBOX/plugstack.conf"
  ln -s /usr/share/steplace/plugstack.conf plugstack.conf.d/steplace.conf
  steplace doctor
  "${MAIN_JOB[@]}"

  dpkg --log=/dev/null --no-triggers --purge steplace >/dev/null
  [[ ! -e /usr/lib/steplace ]]
  expect_equal "n1 n2" "$(map_of -N2 2>&1)"
}

test_rpm() {
  in_sandbox -N1 --no-plugin
  pack RPM
  query() { rpm --dbpath "$PWD/database" --query --package "$@" steplace-*.rpm; }
  expect_equal "slurm < $SERIES.999,slurm >= $SERIES" "$(query --requires | grep '^slurm ' | LC_ALL=C sort | paste -sd,)"
  expect_equal "" "$(query --scripts)$(query --list | or_none grep -v 'steplace\|build-id')"
  rpm2archive - <steplace-*.rpm | tar -xz
  plugin=$(sed -n 's/^optional //p' usr/share/steplace/plugstack.conf)
  expect_match '^/usr/lib(64)?/steplace/steplace.so$' "$plugin"
  echo "optional $PWD$plugin state_dir=$STEPLACE_SANDBOX/ledgers" >"$STEPLACE_SANDBOX/plugstack.conf"
  usr/bin/steplace doctor
  ls usr/share/{man/man1/steplace.1*,bash-completion/completions/steplace,zsh/site-functions/_steplace} >/dev/null
}

# finds CMAKE FLAGS...: what the build would take for Slurm.
finds() {
  rm -rf finder
  cmake -S . -B finder -DCMAKE_MODULE_PATH="$TESTS/../cmake" "$@" 2>&1 | tee finder.err | sed -n 's/^found //p'
}

test_slurm_under_any_prefix() {
  in_sandbox -N1 --no-plugin
  mkdir -p opt/{bin,include/slurm,lib64} links
  touch opt/include/slurm/spank.h opt/lib64/libslurm.so
  echo '#define SLURM_VERSION_NUMBER 0x190502' >opt/include/slurm/slurm_version.h
  cp "$(command -v scontrol)" opt/bin
  ln -s ../opt/bin/scontrol links
  # shellcheck disable=SC2016 # CMake's variables
  printf '%s\n' 'cmake_minimum_required(VERSION 4.4)' 'project(finder NONE)' 'find_package(Slurm REQUIRED)' \
    'message("found ${Slurm_SERIES} ${Slurm_INCLUDE_DIR} ${Slurm_LIBRARY}")' >CMakeLists.txt
  wanted="25.05 $PWD/opt/include $PWD/opt/lib64/libslurm.so"
  expect_equal "$wanted" "$(finds -DSlurm_ROOT="$PWD/opt")"
  expect_equal "$wanted" "$(PATH=$PWD/links:$PATH finds)"
  expect_equal "" "$(finds -DSlurm_ROOT="$PWD/missing" || true)"
  expect_match "Could NOT find Slurm" "$(cat finder.err)"
}

run_test "$@"
