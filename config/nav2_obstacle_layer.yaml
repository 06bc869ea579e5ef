# An obstacle layer for Nav2 that marks from /spac/obstacles and clears from the raw sweep. Merge it into the Nav2
# parameters of your robot, and put your LiDAR's topic in place of /velodyne_points. For the global costmap, copy it.
local_costmap:
  local_costmap:
    ros__parameters:
      resolution: 0.05                # the finest in which a footprint has no hole
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Heights are z in the costmap's global frame. The ground is already gone from the obstacles, so the lower
        # limits only have to be below any road. On hills, raise the upper ones.
        min_obstacle_height: -2.0
        max_obstacle_height: 2.0
        observation_sources: completed_obstacles raw_sweep
        completed_obstacles:
          topic: /spac/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false             # its footprints are no returns, so no ray reached them
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          obstacle_max_range: 25.0
        raw_sweep:
          topic: /velodyne_points
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          raytrace_max_range: 30.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
