"""What is made from finished labels: pictures, tables, polygons and pages."""
