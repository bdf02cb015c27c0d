# shellcheck shell=bash
# What the scripts share. All of it reports on standard error, which leaves standard output to npuref.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

# An environment made from environment.yml brings its own packages.
in_conda() { [[ -d ${CONDA_PREFIX:-/nonexistent}/include/hwy ]]; }

# need_packages GROUP...: installs what is missing of those groups in packages.txt.
need_packages() {
  if in_conda || ! command -v dpkg-query >/dev/null; then return; fi
  local group package wanted=() missing=() sudo=() installed
  for group; do read -ra wanted <<<"${wanted[*]} $(sed -n "s/^$group //p" "$root/scripts/packages.txt" | xargs)"; done
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "${wanted[@]}" 2>/dev/null || true)
  for package in "${wanted[@]}"; do
    [[ $'\n'$installed == *$'\n'"$package installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "npuref: installing ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  if ! { "${sudo[@]}" apt-get update -qq &&
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >/dev/null </dev/null; then
    echo "npuref: could not install them; without root, use environment.yml" >&2
    exit 2
  fi
}

# need_python [PACKAGE...]: sets $python to an interpreter that has these and requirements.txt.
need_python() {
  need_packages python
  python=$root/build/venv/bin/python
  local options=()
  if in_conda; then options=(--system-site-packages); fi
  [[ -x $root/build/venv/bin/pip ]] || python3 -m venv "${options[@]}" "$root/build/venv"
  "$python" -m pip install --quiet --no-compile --disable-pip-version-check -r "$root/scripts/requirements.txt" "$@" >&2
}

# build PRESET DIRECTORY [TARGET...]: says nothing if all is up to date.
build() {
  local preset=$1 directory=$root/$2
  shift 2
  mkdir -p "$directory"
  (
    # Shards of one check may start at once.
    flock 9
    [[ -f $directory/build.ninja ]] || cmake -S "$root" --preset "$preset" --log-level=WARNING || exit 2
    ninja -C "$directory" -j "$(nproc)" "$@" | sed -u '/^ninja: \(Entering\|no work\)\|Re-checking globbed/d' || exit 2
  ) 9>"$directory/.lock" >&2 </dev/null
}
