#!/usr/bin/env bash
# Sends an MJPEG file as RTP, halved, at 30 frames a second. rtp-receive.sh is the other end.
set -euo pipefail
input=${1:?usage: rtp-send.sh CLIP.mjpeg PORT [HOST]}
port=${2:?the port is missing}
host=${3:-127.0.0.1}

# RTP carries only 4:2:0 and 4:2:2, and sizes in multiples of 8.
exec gst-launch-1.0 filesrc "location=$input" ! image/jpeg,framerate=30/1 \
  ! cudajpegdec ! cudadownscale factor=2 size-multiple=8 ! cudajpegenc subsampling=420 \
  ! rtpjpegpay ! udpsink "host=$host" "port=$port"
