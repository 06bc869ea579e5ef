# A reduced SPoVT for one category of ShapeNetPart, such as model.category=chair. It trains on a CPU.
model:
  kind: parts
  category: car
  frame: {scale: box}
  shape:
    input_points: 512
    subset_points: 128
    pass_points: 128
    anchor_points: 32
    mirror: true
    width: 64
    latent_width: 4
    heads: 2
    mlp_ratio: 2
    encoder_layers: 1
    decoder_layers: 2
    refiner_layers: 1
    neighbours: 8
    labeller_widths: [32, 32]
    labeller_global_width: 64
data:
  layout: shapenetpart
  partial: scan
  complete_points: 3072
  stretch: 0.1
stages:
  shares: [0.03, 0.07, 0.02, 0.88]
  share_weight: 2
  reconstructed: 0.125
  precision: 1
steps: 1500
batch_size: 16
optimiser: muon
learning_rate: 0.003
warmup_steps: 50
weight_decay: 0.05
validate_every: 500
cuda_graph: true
