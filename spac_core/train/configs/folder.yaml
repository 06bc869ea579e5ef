# Your own meshes or whole clouds, scanned from random sides. Set the frame to the way that your files lie.
base: pcn
model:
  knows_vehicles: false
  frame: {front: +x, up: +z}
data:
  layout: folder
  partial: scan
  mirror: false
  held_out: 0.1
