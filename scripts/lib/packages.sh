# Installs Debian and Ubuntu packages. Sourced by the other scripts.
# shellcheck shell=bash

# shellcheck disable=SC2034  # the lists are for the scripts that source this file
{
  build_packages=(g++ meson ninja-build pkg-config libjpeg-dev libhwy-dev liblcms2-dev libexif-dev libexpat1-dev libgl-dev
    libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev libgstreamer-plugins-bad1.0-dev gstreamer1.0-tools
    gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad libsoup-3.0-dev libjson-glib-dev
    libcurl4-openssl-dev glib-networking libgstrtspserver-1.0-dev gstreamer1.0-libav gstreamer1.0-plugins-ugly)
  test_packages=(libgtest-dev libjpeg-turbo-progs python3-opencv python3-pil python3-pytest
    python3-gi gir1.2-gstreamer-1.0 gir1.2-gst-plugins-base-1.0 gir1.2-gst-rtsp-server-1.0 openssl ffmpeg)
}

say() { printf '\n==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

is_installable() {
  as_root apt-get update -qq >&2
  apt-get install --simulate "$1" >/dev/null 2>&1
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu. Make sure that you have the equivalents of: $*"
    return
  fi
  local package missing=()
  for package; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Makes a Python environment in the user's cache with these packages from PyPI, and prints its folder.
python_environment() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/gst-cudaimage/$1
  shift
  if [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ]; then
    install_packages python3-venv || return
    say "Installing $* into $folder"
    { python3 -m venv "$folder" && "$folder/bin/pip" install --quiet "$@"; } >&2 || return
    echo "$*" >"$folder/installed"
  fi
  echo "$folder"
}
