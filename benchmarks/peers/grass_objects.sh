#!/bin/bash
# GRASS's i.segment, growing regions at a threshold of 0.05: grass_objects.sh IN.tif OUT.tif LEAST_PIXELS
set -e
scene=$1
target=$2
least_pixels=$3

# Outside a GRASS session, start one in the scene's CRS and run this script again in it.
if [ -z "$GISRC" ]; then
    exec grass --tmp-location "$scene" --exec bash "$(realpath "$0")" "$@"
fi

r.in.gdal input="$scene" output=img --quiet
bands=$(g.list raster pattern='img*' separator=comma)
first_band=${bands%%,*}
g.region raster="$first_band"
i.group group=g input="$bands" --quiet
i.segment group=g output=seg threshold=0.05 minsize="$least_pixels" memory=2000 --quiet
r.out.gdal -c input=seg output="$target" type=UInt32 createopt=COMPRESS=DEFLATE,TILED=YES --overwrite --quiet
