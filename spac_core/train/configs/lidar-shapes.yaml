# The last part of the shipped model's training: a shape network learns behind a pose stage that stays as it is.
base: lidar
pose_weights: lidar
data:
  scans:
    shards: 80
    validation_shards: 4
  clutter_share: 0.03
  shape_share: 1
steps: 24000
batch_size: 33
learning_rate: 0.003
warmup_steps: 100
weight_decay: 0.03
validate_every: 2000
validation_batches: 12
