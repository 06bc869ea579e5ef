# Table 2, on the 21 unseen categories. It trains just as shapenet34 does.
base: shapenet34
data:
  test: unseen
