# Tables 1, 6 and 8.
base: pcn
model:
  shape: {interface: occlusion, interface_points: 384, points_per_fold: 16}
  frame: {scale: sphere, front: -z}
data:
  layout: shapenet55
  partial: cut
  complete_points: 8192
  mirror: false
decay: {factor: 0.76}
choose_by: cd_l2
