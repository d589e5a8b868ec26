#!/usr/bin/env bash
# Smooths a 16-bit depth map along the edges of a colour picture of the same size, and fills its holes (zeros).
set -euo pipefail
depth=${1:?usage: depth.sh DEPTH.png GUIDE.jpg OUT.png}
guide=${2:?the colour picture is missing}
output=${3:?the output file is missing}

# PNG is big-endian, so videoconvert swaps the bytes on the way in and out.
exec gst-launch-1.0 filesrc "location=$depth" ! pngdec ! videoconvert dither=none ! video/x-raw,format=GRAY16_LE \
  ! cudajointbilateral name=filter radius=6 sigma-space=4 zero-is-hole=true fill-holes=true \
  ! videoconvert dither=none ! video/x-raw,format=GRAY16_BE ! pngenc ! filesink "location=$output" \
  filesrc "location=$guide" ! cudajpegdec ! video/x-raw,format=RGB ! filter.guide
