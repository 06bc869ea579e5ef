<?xml version="1.0" encoding="UTF-8"?>
<!-- Room for whole scans. Fast DDS's default of 512 kB of shared memory loses large best-effort messages.
     The room is the sender's, so set FASTRTPS_DEFAULT_PROFILES_FILE to this file where the driver starts.
     No network transport is named here, so ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE still hold.
     A process takes both segments, 16 MiB, so that a driver, the node and a viewer fit in Docker's 64 MiB.
     For scans over 8 MB, raise both sizes in a copy. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>8388608</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <!-- The built-in transports make their shared memory twice this size. -->
      <sendSocketBufferSize>4194304</sendSocketBufferSize>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
