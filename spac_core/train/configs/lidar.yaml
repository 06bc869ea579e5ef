# The shipped model: a pose stage and a shape network, trained on simulated scans alone. lidar-streets and lidar-shapes follow it.
model:
  kind: lidar
  pose:
    labels: [vehicle, large_vehicle, pedestrian, cyclist, unknown]
    points: 128
    early_points: 96
    widths: [64, 128, 160]
    head_width: 384
  shape:
    kind: patches
data:
  scans:
    shards: 303
steps: 9500
batch_size: 1024
optimiser: muon
learning_rate: 0.004
warmup_steps: 200
weight_decay: 0.05
validate_every: 2500
cuda_graph: true
