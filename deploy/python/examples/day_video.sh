#!/bin/bash
# Writes a video of the shadows of midsummer's day, a frame a minute.
# Usage: day_video.sh MODEL ZONE OUTPUT.mp4 [OPTION]...
set -euo pipefail
"${SHADECAST_BINARY:-shadecast}" timelapse "$1" --zone "$2" --date 2027-06-21 --size 1920x1080 --stamp --out "$3" "${@:4}"
