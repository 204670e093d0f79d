"""Pictures, tables, the report and polygons. Nothing here clusters."""
