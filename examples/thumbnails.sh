#!/usr/bin/env bash
# Makes an upright thumbnail of every JPEG photo in a folder, whatever its size, sampling and orientation.
set -euo pipefail
input=${1:?usage: thumbnails.sh PHOTO_FOLDER OUT_FOLDER [SIZE]}
output=${2:?the output folder is missing}
size=${3:-256}

shopt -s nullglob nocaseglob
photos=("$(realpath "$input")"/*.{jpg,jpeg})
[ ${#photos[@]} -gt 0 ] || { echo "$input holds no JPEG files" >&2 && exit 1; }
[ ! "$input" -ef "$output" ] || { echo "The thumbnails would replace the photos" >&2 && exit 1; }

# One pipeline takes all the photos, since a process spends far longer on its CUDA context than on a photo.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for index in "${!photos[@]}"; do ln -s "${photos[index]}" "$work/$index.in"; done

# parsed=true makes each file one input, and placeholders=true makes output N belong to input N.
gst-launch-1.0 -m multifilesrc "location=$work/%d.in" caps=image/jpeg,parsed=true \
  ! cudajpegdec auto-orient=true placeholders=true \
  ! cudadownscale "width=$size" "height=$size" fit=contain method=lanczos \
  ! cudajpegenc optimize-huffman=true ! multifilesink "location=$work/%d.out" >"$work/messages"

mkdir -p "$output"
for index in "${!photos[@]}"; do
  if grep -q "input-index=(guint64)$index,.*dropped=(boolean)true" "$work/messages"; then
    echo "Skipped ${photos[index]}: it cannot be decoded" >&2
  else
    mv "$work/$index.out" "$output/${photos[index]##*/}"
  fi
done
