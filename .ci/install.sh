# How the scripts here install programs. They source this, from the project's folder.
export CI=true DEBIAN_FRONTEND=noninteractive
# Hundreds of tests start the command, which would otherwise compile itself each time.
unset PYTHONDONTWRITEBYTECODE

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

from_debian() {
  if ! dpkg-query -W -f '${Status}\n' "$@" 2>&1 | awk '$0 != "install ok installed" { exit 1 }'; then
    as_root apt-get update -qq
    as_root apt-get install -y -qq ${apt_flags:-} "$@"
  fi
}

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "CI needs micromamba, mamba or conda on PATH" >&2
  exit 1
}
# Installs into .tools/NAME, unless an earlier run put these very packages there.
from_conda_forge() {
  local prefix="$PWD/.tools/$1"
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
  rm -rf "$prefix"
  "$conda" create -q -y -p "$prefix" -c conda-forge "$@"
  echo "$*" >"$prefix/.packages"
}
