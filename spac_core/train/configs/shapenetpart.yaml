# ShapeNet-55's protocol on ShapeNetPart's shapes, which have up to about 3,000 points.
base: shapenet55
model:
  frame: {front: +x}
data:
  layout: shapenetpart
  complete_points: 3072
