#!/usr/bin/env bash
# Receives JPEG over RTP until Ctrl-C, and saves each frame, denoised, in a folder.
set -euo pipefail
port=${1:?usage: rtp-receive.sh PORT FOLDER [LOCAL ADDRESS]}
folder=${2:?the output folder is missing}
address=${3:-127.0.0.1}

mkdir -p "$folder"
# A frame is a burst of packets, which overflows a socket buffer of the default size.
exec gst-launch-1.0 -e udpsrc "address=$address" "port=$port" buffer-size=4000000 \
  caps=application/x-rtp,media=video,encoding-name=JPEG,clock-rate=90000 \
  ! rtpjitterbuffer latency=100 ! rtpjpegdepay ! cudajpegdec \
  ! cudamedian replace=specks ! cudabilateral strength=auto history=8 ! cudajpegenc \
  ! multifilesink "location=${folder//%/%%}/%06d.jpg"
