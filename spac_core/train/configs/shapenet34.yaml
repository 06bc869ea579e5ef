# Table 2, on the 34 seen categories.
base: shapenet55
data:
  layout: shapenet34
