#!/usr/bin/env bash
# Denoises and halves the MJPEG track of an AVI or MOV file, and writes it as Matroska, without the sound.
set -euo pipefail
input=${1:?usage: to-mkv.sh IN.avi|IN.mov OUT.mkv}
output=${2:?the output file is missing}

demuxer=qtdemux
[[ ${input,,} != *.avi ]] || demuxer=avidemux

exec gst-launch-1.0 filesrc "location=$input" ! "$demuxer" ! image/jpeg \
  ! cudajpegdec ! cudamedian replace=specks ! cudabilateral strength=auto history=8 \
  ! cudadownscale factor=2 keep-size=true ! cudajpegenc \
  ! matroskamux ! filesink "location=$output"
