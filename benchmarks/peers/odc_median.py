"""Load some STAC items with odc-stac and take the median of their clear pixels, on two threads: odc_median.py ITEMS"""

import sys

import odc.stac
import pystac

CLOUDY = [0, 1, 3, 8, 9, 10]
BANDS = ["B02", "B03", "B04", "B08"]

cube = odc.stac.load(pystac.ItemCollection.from_file(sys.argv[1]), chunks={"x": 2048, "y": 2048})
clear = cube[BANDS].astype("float32").where(~cube["SCL"].isin(CLOUDY))
clear.median("time").astype("uint16").compute(num_workers=2)
