"""Everything that touches rasterio: finding, reading and writing scenes. It knows no clustering."""
