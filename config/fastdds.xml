<?xml version="1.0" encoding="UTF-8"?>
<!-- Room for whole scans. Fast DDS's default of 512 kB of shared memory loses large best-effort messages.
     The room is the sender's, so set FASTRTPS_DEFAULT_PROFILES_FILE to this file where the driver starts.
     No network transport is named here, so ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE still hold. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <!-- The built-in transports make their shared memory twice this size. -->
      <sendSocketBufferSize>8388608</sendSocketBufferSize>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
