"""The paper's benchmarks: PCN, ShapeNet-55/34 and KITTI."""
