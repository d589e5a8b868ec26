#!/usr/bin/env bash
# Makes an upright sRGB thumbnail of every JPEG photo in a folder, and lists the files that are bad.
set -euo pipefail
input=${1:?usage: thumbnails.sh PHOTO_FOLDER OUT_FOLDER [SIZE]}
output=${2:?the output folder is missing}
size=${3:-256}

fail() { printf '%s\n' "$1" >&2 && exit 1; }
[[ $size =~ ^[1-9][0-9]{0,3}$ ]] || fail "The size is a number of pixels up to 9999, not $size"
[ -d "$input" ] || fail "$input is not a folder"
[ ! "$input" -ef "$output" ] || fail "The thumbnails would replace the photos"
folder=$(realpath -- "$input")
shopt -s nullglob nocaseglob dotglob
files=("$folder"/*.{jpg,jpeg,jpe,jfif})
[ ${#files[@]} -gt 0 ] || fail "$input holds no JPEG files"

# %q keeps a name with a line break or an escape code on one line.
report() { printf '%s%s %q: %s\n' "$clear_line" "$1" "${2##*/}" "$3" >&2; }
clear_line=
[ ! -t 2 ] || clear_line=$'\r\e[K'

# One pipeline takes all the photos, since a process spends far longer on its CUDA context than on a photo.
mkdir -p -- "$output"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Placeholders take their size from a good picture, so input 0 is a tiny one of our own.
gst-launch-1.0 -q videotestsrc num-buffers=1 ! video/x-raw,width=8,height=8 ! cudajpegenc backend=cpu ! fdsink >"$work/0.in"
photos=("")
for file in "${files[@]}"; do
  if [ -f "$file" ] && [ -r "$file" ]; then
    ln -s "$file" "$work/${#photos[@]}.in"
    photos+=("$file")
  else
    report Skipped "$file" "it is no file that can be read"
  fi
done

# parsed=true makes each file one input, and placeholders=true makes output N belong to input N.
make_thumbnails() {
  gst-launch-1.0 -m multifilesrc "location=${work//%/%%}/%d.in" caps=image/jpeg,parsed=true \
    ! cudajpegdec auto-orient=true to-srgb=true placeholders=true \
    ! cudadownscale "width=$size" "height=$size" fit=contain method=lanczos \
    ! cudajpegenc optimize-huffman=true ! multifilesink post-messages=true "location=${work//%/%%}/%d.out"
}

fault='cudaimage-frame-error, input-index=\(guint64\)([0-9]+),.* cause=\(string\)"(.*)", dropped=\(boolean\)(true|false)'
written='GstMultiFileSink, .* index=\(int\)([0-9]+),'
dropped=(1)
made=0
# An input's fault comes before its output.
while IFS= read -r message; do
  if [[ $message =~ $fault ]]; then
    index=${BASH_REMATCH[1]} outcome=Damaged
    [ "${BASH_REMATCH[3]}" = false ] || dropped[index]=1 outcome=Skipped
    report "$outcome" "${photos[index]}" "${BASH_REMATCH[2]//\\/}"
  elif [[ $message =~ $written ]]; then
    index=${BASH_REMATCH[1]}
    if [ -z "${dropped[index]:-}" ]; then
      mv -T -- "$work/$index.out" "$output/${photos[index]##*/}"
      made=$((made + 1))
    fi
    if [ -t 2 ]; then
      printf '\r%d of %d' "$index" $((${#photos[@]} - 1)) >&2
    elif ((index > 0 && index % 100 == 0)); then
      printf '%d of %d\n' "$index" $((${#photos[@]} - 1)) >&2
    fi
  fi
done < <(make_thumbnails 2>"$work/log")

printf '%sMade %d thumbnails of %d files\n' "$clear_line" "$made" ${#files[@]} >&2
[ $((made + ${#dropped[@]})) -eq ${#photos[@]} ] || fail "$(tail -n 20 "$work/log")"
[ "$made" -gt 0 ]
