# The shipped model: a pose stage and a small SPAC-Net, trained on simulated scans alone. lidar-streets follows it.
model:
  kind: lidar
  pose:
    labels: [vehicle, large_vehicle, pedestrian, cyclist, unknown]
    points: 128
    widths: [64, 128, 160]
    head_width: 384
  shape:
    input_points: 256
    interface_points: 64
    points_per_fold: 32
    across_rings: true
    centres: 128
    neighbours: 8
    encoder_widths: [32, 48, 48, 96]
    transformer_width: 24
    edge_widths: [32, 48, 64]
    global_width: 96
    displacement: per_point
    width: 96
    ssp_stages: 2
    heads: 3
    mlp_ratio: 2
    fold_widths: [48, 32]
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
