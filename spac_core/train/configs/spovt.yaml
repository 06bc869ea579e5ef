# SPoVT at the paper's size, on PCN's cars with the labels of their twins: give data.labels=SHAPENETPART_FOLDER.
model:
  kind: parts
  category: car
  frame: {scale: box}
data:
  layout: pcn
  partial: stored
  complete_points: 16384
steps: 200000
batch_size: 16
learning_rate: 0.0001
warmup_steps: 1000
validate_every: 5000
